package mcp

import (
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf describes a tool's input. A field's tag `enum:"a b"` lists its values.
func schemaOf[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		// Left to itself a slice is "null or array", and not every model's API takes a list of types.
		reflect.TypeFor[[]string](): {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
	}})
	if err != nil {
		panic(err) // In is one of the types in this package
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{} // some APIs refuse an object without them
	}
	for field := range reflect.TypeFor[In]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
			schema.Properties[name].Enum = append(schema.Properties[name].Enum, value)
		}
	}
	return schema
}
