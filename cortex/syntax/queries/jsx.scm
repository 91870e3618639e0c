(jsx_opening_element name: (_) @object) @call
(jsx_self_closing_element name: (_) @object) @call
(jsx_closing_element name: (_) @name)
