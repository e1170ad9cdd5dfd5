//go:build cgo

package syntax

import (
	"github.com/smacker/go-tree-sitter/java"

	"hearth/workspace/wire"
)

func javaGrammar() grammar {
	return grammar{tables: java.GetLanguage(), rules: rules{
		"class_declaration":                   holder("class"),
		"interface_declaration":               holder("interface"),
		"record_declaration":                  holder("record"),
		"enum_declaration":                    holder("enum"),
		"enum_constant":                       holder(wire.KindMember),
		"annotation_type_declaration":         holder("annotation"),
		"annotation_type_element_declaration": leaf(wire.KindMethod),
		"method_declaration":                  leaf(wire.KindMethod),
		"constructor_declaration":             leaf(wire.KindConstructor),
		"compact_constructor_declaration":     leaf(wire.KindConstructor),
		"field_declaration":                   fieldList,
		"constant_declaration":                fieldList,

		"class_body": through, "interface_body": through, "annotation_type_body": through,
		"enum_body": through, "enum_body_declarations": through,
	}}
}

// fieldList is the rule for a declaration of fields, in Java or C#.
func fieldList(w *walker, n *node, at site) {
	w.each(n.ofType("variable_declarator"), at, func(d *node, at site) {
		w.define(at, "field", w.source(d.field("name")), nil)
	})
}
