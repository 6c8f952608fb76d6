package reference

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

// importPrefix starts the import path of each package in the repository.
const importPrefix = "virtgo.kubevirt/"

// Source reads doc comments from the repository's Go files.
type Source struct {
	root     string
	packages map[string]*goPackage
}

type goPackage struct {
	name, comment string
	// fields holds the comment of each struct field, by the struct's name and then by the field's.
	// A struct without a name of its own is found by its signature.
	fields map[string]map[string]string
}

// NewSource reads from the repository at root.
func NewSource(root string) *Source {
	return &Source{root: root, packages: map[string]*goPackage{}}
}

// fieldText returns the doc comment of a field of owner, which is declared in the package at importPath.
func (s *Source) fieldText(importPath string, owner reflect.Type, field string) (Text, error) {
	pkg, err := s.load(importPath)
	if err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(owner.Name(), "[")
	fields, found := pkg.fields[name]
	if !found {
		var signature strings.Builder
		for field := range owner.Fields() {
			if !field.Anonymous {
				signature.WriteString(field.Name + " " + string(field.Tag) + ";")
			}
		}
		fields = pkg.fields[signature.String()]
	}
	text := parseText(fields[field])
	if len(text) == 0 {
		return nil, fmt.Errorf("%s.%s has no doc comment", owner, field)
	}
	return text, nil
}

func (s *Source) load(importPath string) (*goPackage, error) {
	if pkg := s.packages[importPath]; pkg != nil {
		return pkg, nil
	}
	folder, ours := strings.CutPrefix(importPath, importPrefix)
	if !ours {
		return nil, fmt.Errorf("cannot read doc comments from %q, which is outside the repository", importPath)
	}
	files, err := os.ReadDir(filepath.Join(s.root, folder))
	if err != nil {
		return nil, err
	}
	pkg := &goPackage{fields: map[string]map[string]string{}}
	for _, entry := range files {
		if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		path := filepath.Join(s.root, folder, entry.Name())
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		pkg.add(file)
	}
	s.packages[importPath] = pkg
	return pkg, nil
}

func (p *goPackage) add(file *ast.File) {
	p.name = file.Name.Name
	p.comment += file.Doc.Text()
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			return false
		case *ast.TypeSpec:
			if structure, ok := node.Type.(*ast.StructType); ok {
				p.fields[node.Name.Name], _ = fieldComments(structure)
			}
		case *ast.StructType:
			comments, signature := fieldComments(node)
			p.fields[signature] = comments
		}
		return true
	})
}

func fieldComments(structure *ast.StructType) (comments map[string]string, signature string) {
	comments = map[string]string{}
	for _, field := range structure.Fields.List {
		var tag string
		if field.Tag != nil {
			tag, _ = strconv.Unquote(field.Tag.Value) // The parser has checked it.
		}
		for _, name := range field.Names {
			comments[name.Name] = field.Doc.Text()
			signature += name.Name + " " + tag + ";"
		}
	}
	return comments, signature
}
