(import_statement name: (dotted_name) @source) @import
(import_statement name: (aliased_import name: (_) @source alias: (_) @alias)) @import
(import_from_statement module_name: (_) @source name: (dotted_name) @name) @import
(import_from_statement module_name: (_) @source name: (aliased_import name: (_) @name alias: (_) @alias)) @import
(import_from_statement module_name: (_) @source (wildcard_import)) @import.all

(function_definition name: (_) @name body: (_) @body) @function
(function_definition return_type: (_) @returns)
(class_definition name: (_) @name body: (_) @body) @class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)]) right: (_) @of) @type
(assignment left: (identifier) @name type: (_) @of) @variable
(assignment left: (identifier) @name !type right: (_) @value) @variable
((assignment left: (attribute object: (identifier) @_self attribute: (_) @name) type: (_) @of) @field (#any-of? @_self "self"))
((assignment left: (attribute object: (identifier) @_self attribute: (_) @name) !type right: (_) @value) @field (#any-of? @_self "self"))

[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @closure
(parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @local)
(lambda_parameters (identifier) @local)
(default_parameter name: (_) @local)
(typed_parameter . (_) @local type: (_) @of)
(typed_default_parameter name: (_) @local type: (_) @of)
(assignment left: [(pattern_list) (tuple_pattern)] @local)
(named_expression name: (_) @local value: (_) @value)
(as_pattern . (_) @value alias: (_) @local)
(for_statement left: (_) @local right: (_) @each)
[(list_comprehension body: (_) @body (for_in_clause left: (_) @local right: (_) @each))
 (set_comprehension body: (_) @body (for_in_clause left: (_) @local right: (_) @each))
 (dictionary_comprehension body: (_) @body (for_in_clause left: (_) @local right: (_) @each))
 (generator_expression body: (_) @body (for_in_clause left: (_) @local right: (_) @each))]

(identifier) @use
(keyword_argument name: (_) @name)
(call function: (_) @object) @call
(attribute object: (_) @object attribute: (_) @name) @member
(subscript value: (_) @object) @element
(await (_) @object) @same
(parenthesized_expression (_) @object) @same
(binary_operator left: (_) @object right: (none)) @same
(type (string (string_content) @object)) @same
((generic_type (identifier) @_t (type_parameter . (_) @object)) @same (#any-of? @_t "Optional" "Final" "Annotated"))
((generic_type (identifier) @_t (type_parameter (_) @object .)) @list (#any-of? @_t "list" "List" "set" "Sequence" "Iterable" "Iterator" "dict" "Dict"))
(generic_type (identifier) @object) @same
[(string) (list) (dictionary) (set) (list_comprehension) (dictionary_comprehension)] @literal
