package config

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"
	cuejson "cuelang.org/go/encoding/json"
	"cuelang.org/go/encoding/yaml"
	"github.com/tailscale/hujson"

	"mcppol.dev/mcppol/schemas"
)

// evaluationDeadline bounds a file whose comprehensions run away.
const evaluationDeadline = 30 * time.Second

// data is a file of plain data in CUE, JSON or YAML, and the schema that it should follow.
type data struct {
	name          string
	value, schema cue.Value
}

func readData(name string, text []byte, schemaFile string) (*data, error) {
	syntax, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	schema, err := schemas.FS.ReadFile(schemaFile)
	if err != nil {
		return nil, err
	}
	d, done := &data{name: name}, make(chan error, 1)
	go func() {
		ctx := cuecontext.New()
		d.value, d.schema = ctx.BuildFile(syntax), ctx.CompileBytes(schema)
		done <- d.value.Validate()
	}()
	select {
	case err = <-done:
		return d, describe(name, 1, err)
	case <-time.After(evaluationDeadline):
		return nil, fmt.Errorf("%s: takes longer than %s to evaluate", name, evaluationDeadline)
	}
}

func parse(name string, text []byte) (*ast.File, error) {
	switch trimmed := bytes.TrimSpace(text); {
	case len(trimmed) == 0:
		return nil, fmt.Errorf("%s:1: is empty", name)
	case trimmed[0] == '<':
		return nil, schemas.Unmarshal(name, text, nil)
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml":
		// YAML takes these for line ends and CUE's reader does not, which makes it panic.
		if i := bytes.IndexAny(text, "\u0085\u2028\u2029"); i >= 0 {
			return nil, fmt.Errorf("%s:%d: has an invisible Unicode line separator; delete it", name, 1+bytes.Count(text[:i], []byte("\n")))
		}
		file, err := yaml.Extract(name, text)
		return file, describe(name, 0, err)
	case ".json", ".jsonc":
		standard, err := standardJSON(name, text)
		if err != nil {
			return nil, err
		}
		expr, err := cuejson.Extract(name, standard)
		return &ast.File{Filename: name, Decls: []ast.Decl{&ast.EmbedDecl{Expr: expr}}}, describe(name, 1, err)
	}
	file, err := parser.ParseFile(name, text)
	if err != nil {
		return nil, describe(name, 1, err)
	}
	ast.Walk(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Attribute:
			if kind, _ := node.Split(); kind == "embed" || kind == "extern" {
				err = fmt.Errorf("%s:%d: @%s is not allowed: this file is plain data", name, node.Pos().Line(), kind)
			}
		case *ast.ImportSpec:
			if path, _ := strconv.Unquote(node.Path.Value); !pureImport.MatchString(path) || strings.HasPrefix(path, "tool") {
				err = fmt.Errorf("%s:%d: cannot import %s: this file is plain data, and may use only CUE's pure built-ins", name, node.Pos().Line(), node.Path.Value)
			}
		}
		return err == nil
	}, nil)
	return file, err
}

var (
	pureImport   = regexp.MustCompile(`^[a-z0-9/]+$`)
	lenientError = regexp.MustCompile(`line (\d+), column \d+: ([^:]*)`)
	quoted       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']{2,}'|\b\d{6,}\b`)
)

// standardJSON blanks comments and trailing commas, which leaves every line where it was.
func standardJSON(name string, text []byte) ([]byte, error) {
	strict := schemas.Unmarshal(name, text, nil)
	if strict == nil || !strings.Contains(strict.Error(), "not valid JSON") {
		return text, strict
	}
	standard, err := hujson.Standardize(append(bytes.Clone(text), '\n'))
	if err == nil {
		return standard, schemas.Unmarshal(name, standard, nil)
	}
	if match := lenientError.FindStringSubmatch(err.Error()); match != nil {
		return nil, fmt.Errorf("%s:%s: is not valid JSON, or is cut off: %s", name, match[1], match[2])
	}
	return nil, strict
}

// describe words CUE's errors as file:line: cause. The values that they quote may be credentials, and are left out.
func describe(name string, line int, err error) error {
	if err == nil {
		return nil
	}
	e := cueerrors.Errors(err)[0]
	format, args := e.Msg()
	cause := quoted.ReplaceAllString(fmt.Sprintf(format, args...), `"…"`)
	if cause == "" {
		cause = quoted.ReplaceAllString(err.Error(), `"…"`)
	}
	if strings.Contains(cause, "empty disjunction") {
		cause = "holds the wrong kind of value"
	}
	if path := e.Path(); len(path) > 0 {
		cause = strings.TrimPrefix(strings.Join(path, "."), "#") + ": " + cause
	}
	for _, pos := range cueerrors.Positions(err) {
		if pos.Filename() == name {
			line = pos.Line()
			break
		}
	}
	if strings.HasPrefix(cause, name) {
		return errors.New(cause)
	}
	return fmt.Errorf("%s: %s", schemas.Location{Source: name, Line: line}, cause)
}

func (d *data) at(v cue.Value) schemas.Location {
	return schemas.Location{Source: d.name, Line: max(1, v.Pos().Line())}
}

// decode checks v against a definition of the schema, and fills in a Go value.
func (d *data) decode(v cue.Value, definition string, into any) error {
	schema := d.schema.LookupPath(cue.ParsePath(definition))
	checked := v.Unify(schema)
	err := describe(d.name, d.at(v).Line, checked.Validate(cue.Concrete(true)))
	if err == nil {
		return describe(d.name, d.at(v).Line, v.Decode(into))
	}
	if strings.HasSuffix(err.Error(), "field not allowed") {
		var known []string
		for fields, _ := schema.Fields(cue.Optional(true)); fields != nil && fields.Next(); {
			known = append(known, fields.Selector().Unquoted())
		}
		return fmt.Errorf("%w; the fields of %s are %s", err, definition, strings.Join(known, ", "))
	}
	return err
}

// each visits the members or elements of one of the file's top-level fields.
func (d *data) each(field string, visit func(name string, v cue.Value)) {
	v := d.value.LookupPath(cue.MakePath(cue.Str(field)))
	if list, err := v.List(); err == nil {
		for list.Next() {
			visit("", list.Value())
		}
	} else if fields, err := v.Fields(); err == nil {
		for fields.Next() {
			visit(fields.Selector().Unquoted(), fields.Value())
		}
	}
}
