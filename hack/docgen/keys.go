package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const keysHeading = "Labels and annotations"

// key is a label or an annotation.
type key struct{ value, kind, meaning string }

var keyName = regexp.MustCompile(`\b(Label|Annotation)[A-Z]\w*`)

// readKeys lists the documented constants named LabelX or AnnotationX in a package.
func readKeys(dir string) ([]key, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	byName := map[string]key{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if declaration, ok := node.(*ast.GenDecl); ok && declaration.Tok == token.CONST {
				addKeys(byName, declaration)
			}
		}
	}
	var keys []key
	for _, k := range byName {
		// Readers know a key by its value, not by its name in Go.
		k.meaning = keyName.ReplaceAllStringFunc(k.meaning, func(name string) string {
			if other, ok := byName[name]; ok {
				return code(other.value)
			}
			return name
		})
		keys = append(keys, k)
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.kind, b.kind)) })
	return keys, nil
}

func addKeys(byName map[string]key, declaration *ast.GenDecl) {
	comment := declaration.Doc.Text()
	for _, spec := range declaration.Specs {
		constant := spec.(*ast.ValueSpec)
		// One comment may cover the constants that follow it.
		comment = cmp.Or(constant.Doc.Text(), comment)
		name := constant.Names[0].Name
		match := keyName.FindStringSubmatch(name)
		if match == nil || len(constant.Values) == 0 || !strings.Contains(comment, name) {
			continue
		}
		if value, ok := constant.Values[0].(*ast.BasicLit); ok {
			byName[name] = key{value: strings.Trim(value.Value, `"`), kind: strings.ToLower(match[1]), meaning: comment}
		}
	}
}
