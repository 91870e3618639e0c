package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf panics for a type that JSON cannot hold, which listing the tools in any test shows.
func schemaOf[T any]() *jsonschema.Schema {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{})
	if err != nil {
		panic(err)
	}
	return schema
}

// inputSchema gives each argument a single type, since hosts and llama-server's grammars stumble over unions.
func inputSchema[T any]() *jsonschema.Schema {
	schema := schemaOf[T]()
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{} // some hosts want it even when empty
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		p := schema.Properties[name]
		if p == nil {
			continue
		}
		if len(p.Types) > 0 {
			p.Type, p.Types = p.Types[len(p.Types)-1], nil // the first is "null"
		}
		if text, ok := field.Tag.Lookup("default"); ok {
			value, _ := coerce(p, text)
			p.Default, _ = json.Marshal(value)
			schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == name })
		}
		for tag, bound := range map[string]**float64{"min": &p.Minimum, "max": &p.Maximum} {
			if n, err := strconv.ParseFloat(field.Tag.Get(tag), 64); err == nil {
				*bound = &n
			}
		}
	}
	return schema
}

// conform checks arguments against their schema and fills in defaults. Each error says what would be valid,
// so that a model can mend its call.
func conform(schema *jsonschema.Schema, arguments []byte) ([]byte, error) {
	var given map[string]any
	if len(arguments) > 0 && json.Unmarshal(arguments, &given, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return nil, errors.New("the arguments must be a JSON object")
	}
	conformed := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		p := schema.Properties[name]
		if p == nil {
			return nil, fmt.Errorf("unknown argument %q: this tool takes [%s]", name, strings.Join(schema.PropertyOrder, ", "))
		}
		if given[name] == nil {
			continue
		}
		var ok bool
		if conformed[name], ok = coerce(p, given[name]); !ok {
			return nil, fmt.Errorf("%s must be %s", name, expected(p))
		}
	}
	for _, name := range schema.PropertyOrder {
		switch p := schema.Properties[name]; {
		case conformed[name] != nil:
		case p.Default != nil:
			conformed[name] = p.Default
		case slices.Contains(schema.Required, name):
			return nil, fmt.Errorf("%s is required: %s", name, expected(p))
		}
	}
	return json.Marshal(conformed)
}

// coerce forgives what small models often send: 8 as "8", "0" as 0, and one item for a list.
func coerce(p *jsonschema.Schema, value any) (_ any, ok bool) {
	if text, quoted := value.(string); quoted && p.Type != "string" && p.Type != "" {
		if p.Type == "boolean" {
			text = strings.ToLower(text)
		}
		var meant any
		if json.Unmarshal([]byte(text), &meant) == nil {
			value = meant
		}
	}
	switch n, isNumber := value.(float64); p.Type {
	case "string":
		if isNumber {
			value = strconv.FormatFloat(n, 'f', -1, 64)
		}
		_, ok = value.(string)
	case "boolean":
		_, ok = value.(bool)
	case "integer", "number":
		ok = isNumber && (p.Type == "number" || n == math.Trunc(n) && math.Abs(n) < 1<<53) &&
			(p.Minimum == nil || n >= *p.Minimum) && (p.Maximum == nil || n <= *p.Maximum)
	case "array":
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for i := range items {
			if items[i], ok = coerce(p.Items, items[i]); !ok {
				return nil, false
			}
		}
		return items, true
	default:
		ok = true
	}
	return value, ok
}

func expected(p *jsonschema.Schema) string {
	what := map[string]string{
		"string": "a string", "boolean": "true or false", "integer": "a whole number", "number": "a number", "object": "an object",
	}[p.Type]
	switch {
	case p.Type == "array":
		return "a list, each item " + expected(p.Items)
	case p.Minimum != nil && p.Maximum != nil:
		return fmt.Sprintf("%s from %.16g to %.16g", what, *p.Minimum, *p.Maximum)
	case p.Minimum != nil:
		return fmt.Sprintf("%s, at least %.16g", what, *p.Minimum)
	case p.Maximum != nil:
		return fmt.Sprintf("%s, at most %.16g", what, *p.Maximum)
	}
	return what
}
