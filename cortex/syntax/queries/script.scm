; What JavaScript and TypeScript share.
(import_statement (import_clause (identifier) @alias) source: (_) @source) @import.default
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @source) @import
(import_statement (import_clause (named_imports (import_specifier name: (_) @name !alias))) source: (_) @source) @import
(import_statement (import_clause (named_imports (import_specifier name: (_) @name alias: (_) @alias))) source: (_) @source) @import
(export_statement (export_clause (export_specifier name: (_) @name !alias)) source: (_) @source) @import
(export_statement (export_clause (export_specifier name: (_) @name alias: (_) @alias)) source: (_) @source) @import
(export_statement (namespace_export (identifier) @alias) source: (_) @source) @import
(export_statement "*" source: (_) @source) @import.all
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @alias)) !source) @import
(export_statement "default" @alias value: (identifier) @value) @import
(export_statement "default" @alias @import declaration: (_ name: (_) @value))
((variable_declarator name: (identifier) @alias value: (call_expression function: (identifier) @_f arguments: (arguments (string) @source))) @import
  (#any-of? @_f "require"))
((variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @name)
  value: (call_expression function: (identifier) @_f arguments: (arguments (string) @source))) @import
  (#any-of? @_f "require"))
((variable_declarator name: (object_pattern (pair_pattern key: (_) @name value: (identifier) @alias))
  value: (call_expression function: (identifier) @_f arguments: (arguments (string) @source))) @import
  (#any-of? @_f "require"))
((assignment_expression left: (member_expression object: (_) @_o property: (_) @alias) right: (identifier) @value) @import
  (#any-of? @_o "module" "exports" "module.exports"))

(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(variable_declarator name: (identifier) @name value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(assignment_expression left: (member_expression property: (_) @name) right: (function_expression body: (_) @body)) @function
(pair key: (property_identifier) @name value: (function_expression body: (_) @body)) @function
((assignment_expression left: (member_expression object: (_) @_o property: (_) @name) right: (arrow_function body: (_) @body)) @function
  (#any-of? @_o "module" "exports" "module.exports"))
(variable_declarator value: (object (pair key: (property_identifier) @name value: (arrow_function body: (_) @body)) @function))
(export_statement "default" @name value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(export_statement "default" @name value: (class body: (_) @body)) @class
(class_declaration name: (_) @name body: (_) @body) @class
(method_definition name: [(property_identifier) (private_property_identifier)] @name body: (_) @body) @method
(assignment_expression left: (member_expression object: (this) property: (_) @name) right: (_) @value) @field
(lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant)
(variable_declarator name: (identifier) @name value: (_) @value) @variable
(variable_declarator name: (identifier) @name !value) @variable

[(statement_block) (for_statement) (for_in_statement) (catch_clause)] @scope
[(arrow_function) (function_expression)] @closure
(arrow_function parameter: (_) @local)
(catch_clause parameter: (_) @local)
(variable_declarator name: [(object_pattern) (array_pattern)] @local value: (_) @value)
(for_in_statement left: (_) @local right: (_) @each)

[(identifier) (shorthand_property_identifier)] @use
(call_expression function: (_) @object) @call
(new_expression constructor: (_) @object) @call
(member_expression object: (_) @object property: (_) @name) @member
(subscript_expression object: (_) @object) @element
(await_expression (_) @object) @same
(parenthesized_expression . (_) @object) @same
[(string) (template_string) (array) (regex)] @literal
