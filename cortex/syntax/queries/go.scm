(package_clause (package_identifier) @package)
(import_spec !name path: (_) @source) @import
(import_spec name: (package_identifier) @alias path: (_) @source) @import
(import_spec name: (dot) path: (_) @source) @import.all

(function_declaration name: (_) @name body: (_) @body) @function
(function_declaration name: (_) @name !body) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name body: (_) @body) @method
(method_elem name: (_) @name) @method
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name type: (_) @of) @type
(type_alias name: (_) @name type: (_) @of) @type
(const_spec (identifier) @name type: (_) @of) @constant
(const_spec (identifier) @name !type) @constant
(var_spec name: (identifier) @name type: (_) @of) @variable
(var_spec name: (identifier) @name !type value: (_) @value) @variable
(field_declaration name: (field_identifier) @name type: (_) @of) @field
(field_declaration !name type: (_) @base)
(interface_type (type_elem [(type_identifier) (qualified_type) (generic_type)] @base))

(function_declaration result: (parameter_list (parameter_declaration type: (_) @returns)))
(method_declaration result: (parameter_list (parameter_declaration type: (_) @returns)))
(method_elem result: (parameter_list (parameter_declaration type: (_) @returns)))
(function_declaration result: (_) @returns)
(method_declaration result: (_) @returns)
(method_elem result: (_) @returns)

[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (type_case) (communication_case) (function_type)] @scope
(func_literal) @closure
(parameter_declaration name: (identifier) @local type: (_) @of)
(variadic_parameter_declaration name: (_) @local type: (_) @many)
(short_var_declaration left: (_) @local right: (_) @value)
(receive_statement left: (_) @local right: (_) @value)
(range_clause left: (_) @local right: (_) @each)
(type_switch_statement alias: (_) @local (type_case type: (_) @of))

[(identifier) (type_identifier)] @use
(keyed_element . (literal_element (identifier) @name))
(composite_literal type: [(map_type) (slice_type) (array_type) (implicit_length_array_type)]
  body: (literal_value (keyed_element . (literal_element (identifier) @key))))
(selector_expression operand: (_) @object field: (_) @name) @member
(qualified_type package: (_) @object name: (_) @name) @member
(index_expression operand: (_) @object) @element
(unary_expression operator: "<-" operand: (_) @object) @element
(unary_expression operand: (_) @object) @same
(slice_expression operand: (_) @object) @same
(parenthesized_expression (_) @object) @same
(pointer_type (_) @object) @same
(generic_type type: (_) @object) @same
(composite_literal type: (_) @object) @new
(type_assertion_expression type: (_) @object) @new
(type_conversion_expression type: (_) @object) @call
((call_expression function: (identifier) @_f arguments: (argument_list . (_) @object)) @new (#any-of? @_f "new" "make"))
((call_expression function: (identifier) @_f arguments: (argument_list . (_) @object)) @same (#any-of? @_f "append"))
(call_expression function: (_) @object) @call
(slice_type element: (_) @object) @list
(array_type element: (_) @object) @list
(implicit_length_array_type element: (_) @object) @list
(map_type value: (_) @object) @list
(channel_type value: (_) @object) @list
[(struct_type) (interface_type)] @unnamed
