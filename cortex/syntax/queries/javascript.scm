(field_definition property: (_) @name value: (arrow_function body: (_) @body)) @method
(field_definition property: (_) @name value: (_) @value) @field
(class_heritage (_) @base)
(formal_parameters [(identifier) (object_pattern) (array_pattern) (rest_pattern)] @local)
(assignment_pattern left: (_) @local)
