; What C and C++ share.
(preproc_include path: (_) @source) @import

(function_definition declarator: (_) @declarator body: (_) @body) @function
(function_definition type: (_) @returns)
(declaration type: (_) @of declarator: (_) @declarator) @variable
(field_declaration type: (_) @of declarator: (_) @declarator) @field
(type_definition type: (_) @of declarator: (_) @declarator) @type
(struct_specifier name: (_) @name body: (_) @body) @struct
(union_specifier name: (_) @name body: (_) @body) @struct
(enum_specifier name: (_) @name body: (_) @body) @enum
(enumerator name: (_) @name) @constant @unscoped
(preproc_def name: (_) @name value: (_)) @constant
(preproc_function_def name: (_) @name value: (_) @body) @function

[(compound_statement) (for_statement)] @scope
(parameter_declaration type: (_) @of declarator: (_) @declarator @local)

[(identifier) (type_identifier)] @use
(call_expression function: (_) @object) @call
(field_expression argument: (_) @object field: (_) @name) @member
(subscript_expression argument: (_) @object) @element
(struct_specifier name: (_) @object !body) @same
(pointer_expression argument: (_) @object) @same
(parenthesized_expression (_) @object) @same
(cast_expression type: (type_descriptor type: (_) @object)) @new
