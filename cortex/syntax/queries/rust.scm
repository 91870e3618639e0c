(use_declaration argument: [(identifier) (scoped_identifier)] @source) @import
(use_list [(identifier) (scoped_identifier) (self)] @source @import)
(use_as_clause path: (_) @source alias: (_) @alias) @import
(use_wildcard (_) @source) @import.all
(scoped_use_list path: (_) @source) @import.group

(function_item name: (_) @name body: (_) @body) @function
(function_signature_item name: (_) @name) @function @declaration
(function_item return_type: (_) @returns)
(function_signature_item return_type: (_) @returns)
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name body: (_) @body) @enum
(trait_item name: (_) @name body: (_) @body) @trait
(type_item name: (_) @name type: (_) @of) @type
(mod_item name: (_) @name) @module
(const_item name: (_) @name type: (_) @of) @constant
(static_item name: (_) @name type: (_) @of) @constant
(field_declaration name: (_) @name type: (_) @of) @field
(enum_variant name: (_) @name) @field
(impl_item type: (_) @owner) @impl
(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds (_) @base))

[(block) (match_arm) (if_expression) (for_expression) (while_expression)] @scope
(closure_expression) @closure
(closure_parameters (identifier) @local)
(parameter pattern: (_) @local type: (_) @of)
(let_declaration pattern: (_) @local type: (_) @of)
(let_declaration pattern: (_) @local !type value: (_) @value)
(let_condition pattern: (_) @local value: (_) @value)
(for_expression pattern: (_) @local value: (_) @each)
(match_pattern (tuple_struct_pattern type: (_) (identifier) @local))

[(identifier) (type_identifier)] @use
((call_expression function: (field_expression value: (_) @object field: (_) @_m)) @same
  (#any-of? @_m "unwrap" "expect" "clone" "as_ref" "as_mut" "borrow" "borrow_mut" "lock" "iter" "iter_mut" "into_iter" "map_err" "context"))
(call_expression function: (_) @object) @call
(macro_invocation macro: (_) @object) @call
(field_expression value: (_) @object field: (_) @name) @member
(scoped_identifier path: (_) @object name: (_) @name) @member
(scoped_type_identifier path: (_) @object name: (_) @name) @member
(index_expression . (_) @object) @element
(struct_expression name: (_) @object) @new
(generic_function function: (_) @object) @same
(try_expression (_) @object) @same
(await_expression (_) @object) @same
(unary_expression (_) @object) @same
(parenthesized_expression (_) @object) @same
(reference_expression value: (_) @object) @same
(reference_type type: (_) @object) @same
(dynamic_type trait: (_) @object) @same
(abstract_type trait: (_) @object) @same
(array_type element: (_) @object) @list
((generic_type type: (_) @_t type_arguments: (type_arguments . (_) @object)) @same
  (#any-of? @_t "Box" "Rc" "Arc" "Mutex" "RefCell" "Option" "Result" "io::Result" "anyhow::Result"))
((generic_type type: (_) @_t type_arguments: (type_arguments . (_) @object)) @list (#any-of? @_t "Vec" "VecDeque"))
(generic_type type: (_) @object) @same
