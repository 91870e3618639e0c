(using_declaration "namespace" (_) @value) @import.all

(class_specifier name: (_) @name body: (_) @body) @class
(namespace_definition name: (_) @name body: (_) @body) @module
(alias_declaration name: (_) @name type: (type_descriptor type: (_) @of)) @type
(declaration !type declarator: (function_declarator) @declarator) @variable
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)

(for_range_loop) @scope
(lambda_expression) @closure
(optional_parameter_declaration type: (_) @of declarator: (_) @declarator @local)
(for_range_loop type: (_) @of declarator: (_) @declarator @local right: (_) @each)
(declaration type: (placeholder_type_specifier) declarator: (init_declarator value: (_) @value) @declarator) @variable

(new_expression type: (_) @object) @call
((qualified_identifier name: (template_type name: (_) @_t arguments: (template_argument_list . (type_descriptor type: (_) @object)))) @same
  (#any-of? @_t "unique_ptr" "shared_ptr" "optional"))
((qualified_identifier name: (template_type name: (_) @_t arguments: (template_argument_list . (type_descriptor type: (_) @object)))) @list
  (#any-of? @_t "vector" "array" "deque" "list"))
((qualified_identifier name: (template_function name: (_) @_f arguments: (template_argument_list . (type_descriptor type: (_) @object)))) @same
  (#any-of? @_f "make_unique" "make_shared"))
(qualified_identifier scope: (_) @object name: (_) @name) @member
(template_function name: (_) @object) @same
(template_type name: (_) @object) @same
