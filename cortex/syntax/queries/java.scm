(package_declaration [(identifier) (scoped_identifier)] @package)
(import_declaration (scoped_identifier) @source .) @import
(import_declaration [(identifier) (scoped_identifier)] @source (asterisk)) @import.all

(class_declaration name: (_) @name body: (_) @body) @class
(record_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @interface
(annotation_type_declaration name: (_) @name body: (_) @body) @interface
(enum_declaration name: (_) @name body: (_) @body) @enum
(enum_constant name: (_) @name) @constant
(method_declaration name: (_) @name body: (_) @body) @method
(method_declaration name: (_) @name !body) @method @declaration
(method_declaration type: (_) @returns)
(constructor_declaration name: (_) @name body: (_) @body) @method
(field_declaration (modifiers "static" "final") type: (_) @of declarator: (variable_declarator name: (_) @name)) @constant
(constant_declaration type: (_) @of declarator: (variable_declarator name: (_) @name)) @constant
(field_declaration type: (_) @of declarator: (variable_declarator name: (_) @name)) @field
(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @of name: (_) @name) @field))
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))

[(block) (for_statement) (enhanced_for_statement) (catch_clause)] @scope
(lambda_expression) @closure
(lambda_expression parameters: [(identifier) (inferred_parameters)] @local)
(formal_parameter type: (_) @of name: (_) @local)
(catch_formal_parameter (catch_type . (_) @of) name: (_) @local)
(resource type: (_) @of name: (_) @local)
(enhanced_for_statement type: (_) @of name: (_) @local value: (_) @each)
(instanceof_expression right: (_) @of name: (_) @local)
(local_variable_declaration type: (_) @of declarator: (variable_declarator name: (_) @local value: (_) @value))
(local_variable_declaration type: (_) @of declarator: (variable_declarator name: (_) @local !value))

[(identifier) (type_identifier)] @use
(method_invocation object: (_) @object name: (_) @name) @call
(method_invocation !object name: (_) @object) @call
(object_creation_expression type: (_) @object) @call
(field_access object: (_) @object field: (_) @name) @member
(method_reference . (_) @object (identifier) @name .) @member
(scoped_type_identifier . (_) @object (type_identifier) @name .) @member
(array_access array: (_) @object) @element
(cast_expression type: (_) @object) @new
(parenthesized_expression (_) @object) @same
(array_type element: (_) @object) @list
((generic_type . (_) @_t (type_arguments . (_) @object)) @list (#any-of? @_t "List" "Set" "Collection" "Iterable"))
(generic_type . (_) @object) @same
(string_literal) @literal
