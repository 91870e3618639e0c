(function_signature name: (_) @name) @function @declaration
(abstract_class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @interface
(enum_declaration name: (_) @name body: (_) @body) @enum
(type_alias_declaration name: (_) @name value: (_) @of) @type
(internal_module name: (identifier) @name body: (_) @body) @module
(method_signature name: (property_identifier) @name) @method @declaration
(abstract_method_signature name: (property_identifier) @name) @method @declaration
(public_field_definition name: (_) @name value: (arrow_function body: (_) @body)) @method
(public_field_definition name: (_) @name type: (type_annotation (_) @of)) @field
(public_field_definition name: (_) @name value: (_) @value) @field
(property_signature name: (_) @name type: (type_annotation (_) @of)) @field
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (type_annotation (_) @of)) @field
(variable_declarator name: (identifier) @name type: (type_annotation (_) @of)) @variable
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(function_declaration return_type: (type_annotation (_) @returns))
(method_definition return_type: (type_annotation (_) @returns))
(method_signature return_type: (type_annotation (_) @returns))
(variable_declarator value: (arrow_function return_type: (type_annotation (_) @returns)))

(function_type) @scope
(required_parameter pattern: (_) @local type: (type_annotation (_) @of))
(required_parameter pattern: (_) @local !type)
(optional_parameter pattern: (_) @local type: (type_annotation (_) @of))
(optional_parameter pattern: (_) @local !type)

(type_identifier) @use
(nested_type_identifier module: (_) @object name: (_) @name) @member
(non_null_expression (_) @object) @same
(as_expression (_) @object .) @new
(union_type . (_) @object (literal_type)) @same
(array_type (_) @object) @list
((generic_type name: (_) @_t type_arguments: (type_arguments . (_) @object)) @same (#any-of? @_t "Promise" "Readonly" "Partial"))
((generic_type name: (_) @_t type_arguments: (type_arguments (_) @object .)) @list (#any-of? @_t "Array" "Set" "Record"))
(generic_type name: (_) @object) @same
