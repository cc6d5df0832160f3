// Command reference prints the API reference, as Markdown, from the CRD files that it is given.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// borrowed are fields of Kubernetes' own types, which its reference describes.
var borrowed = map[string]string{
	"resources": "ResourceRequirements", "conditions": "list of Condition", "allowFrom": "list of NetworkPolicyPeer", "metricsFrom": "list of NetworkPolicyPeer",
}

var inCell = strings.NewReplacer("\n", " ", "|", `\|`, "<", "&lt;", "*", `\*`)

func main() {
	fmt.Println("# API reference\n\n`make generate` writes this page from the types in `api/v1alpha1`. [api.md](api.md) says how the fields work together.")
	for _, file := range os.Args[1:] {
		var crd v1.CustomResourceDefinition
		text, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(text, &crd)
		}
		if err != nil {
			log.Fatal(err)
		}
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		fmt.Printf("\n## %s\n\n%s\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", crd.Spec.Names.Kind, inCell.Replace(schema.Description))
		printFields("spec", schema.Properties["spec"])
		printFields("status", schema.Properties["status"])
	}
}

func printFields(path string, object v1.JSONSchemaProps) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field, fallback := object.Properties[name], ""
		if field.Default != nil {
			fallback = "`" + string(field.Default.Raw) + "`"
		} else if slices.Contains(object.Required, name) && strings.HasPrefix(path, "spec") {
			fallback = "required"
		}
		kind, isBorrowed := borrowed[name]
		if !isBorrowed {
			kind = typeOf(field)
		}
		fmt.Printf("| `%s.%s` | %s | %s | %s |\n", path, name, kind, fallback, inCell.Replace(field.Description))
		switch {
		case isBorrowed:
		case field.Items != nil:
			printFields(path+"."+name+"[]", *field.Items.Schema)
		default:
			printFields(path+"."+name, field)
		}
	}
}

func typeOf(field v1.JSONSchemaProps) string {
	switch {
	case len(field.Enum) > 0:
		var choices []string
		for _, choice := range field.Enum {
			choices = append(choices, "`"+strings.Trim(string(choice.Raw), `"`)+"`")
		}
		return strings.Join(choices, ", ")
	case field.XIntOrString:
		return "string or integer"
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.AdditionalProperties != nil:
		return "map of " + typeOf(*field.AdditionalProperties.Schema)
	case field.Format == "date-time":
		return "time"
	default:
		return field.Type
	}
}
