package config

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"
	cuejson "cuelang.org/go/encoding/json"
	"cuelang.org/go/encoding/yaml"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/schemas"
)

// language is what a file of data is written in.
type language int

const (
	inCUE language = iota
	inJSON
	inYAML
)

func languageOf(name string) language {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml":
		return inYAML
	case ".json", ".jsonc":
		return inJSON
	}
	return inCUE
}

func parse(name string, text []byte) (*ast.File, error) {
	trimmed := bytes.TrimSpace(text)
	if len(trimmed) == 0 {
		return nil, fmt.Errorf("%s:1: is empty", name)
	}
	if trimmed[0] == '<' {
		// The JSON reader has the words for a web page saved in place of a file.
		return nil, schemas.Unmarshal(name, text, nil)
	}
	switch languageOf(name) {
	case inYAML:
		return parseYAML(name, text)
	case inJSON:
		return parseJSON(name, text)
	}
	file, err := parser.ParseFile(name, text)
	if err != nil {
		return nil, describe(name, 1, err)
	}
	return file, checkPlainData(name, file)
}

func parseYAML(name string, text []byte) (*ast.File, error) {
	// YAML takes these for line ends and CUE's reader does not, which makes it panic.
	if i := bytes.IndexAny(text, "\u0085\u2028\u2029"); i >= 0 {
		line := 1 + bytes.Count(text[:i], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: has an invisible Unicode line separator; delete it", name, line)
	}
	file, err := yaml.Extract(name, text)
	if err == nil {
		return file, nil
	}
	hint := hosts.NoBreakSpaceHint(text)
	if bytes.Contains(text, []byte("\n\t")) {
		hint += "; YAML cannot be indented with tabs"
	}
	return nil, fmt.Errorf("%w%s", describe(name, 0, err), hint)
}

func parseJSON(name string, text []byte) (*ast.File, error) {
	standard, err := hosts.StandardJSON(name, text)
	if err != nil {
		return nil, err
	}
	expr, err := cuejson.Extract(name, standard)
	if err != nil {
		return nil, describe(name, 1, err)
	}
	return &ast.File{Filename: name, Decls: []ast.Decl{&ast.EmbedDecl{Expr: expr}}}, nil
}

var pureImport = regexp.MustCompile(`^[a-z0-9/]+$`)

// checkPlainData refuses the parts of CUE that reach outside the file.
func checkPlainData(name string, file *ast.File) error {
	var err error
	ast.Walk(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Attribute:
			kind, _ := node.Split()
			if kind == "embed" || kind == "extern" {
				err = fmt.Errorf("%s:%d: @%s is not allowed: this file is plain data", name, node.Pos().Line(), kind)
			}
		case *ast.ImportSpec:
			path, _ := strconv.Unquote(node.Path.Value)
			if !pureImport.MatchString(path) || strings.HasPrefix(path, "tool") {
				err = fmt.Errorf("%s:%d: cannot import %s: this file is plain data, and may use only CUE's pure built-ins",
					name, node.Pos().Line(), node.Path.Value)
			}
		}
		return err == nil
	}, nil)
	return err
}

// wantsQuotes matches CUE's words for a number or a boolean where text belongs, as in args: [--port, 8080].
var wantsQuotes = regexp.MustCompile(`and string \(mismatched types (int|float|bool) and string\)$|^illegal integer number`)

// describe words CUE's errors as file:line: cause. The values that they quote may be credentials, and are left out.
func describe(name string, line int, err error) error {
	if err == nil {
		return nil
	}
	first := cueerrors.Errors(err)[0]
	format, args := first.Msg()
	cause := hosts.WithoutValues(fmt.Sprintf(format, args...))
	if cause == "" {
		cause = hosts.WithoutValues(err.Error())
	}
	if strings.Contains(cause, "empty disjunction") {
		cause = "holds the wrong kind of value"
	}
	if wantsQuotes.MatchString(cause) {
		cause += "; put it in quotes"
	}
	if strings.Contains(cause, "mismatched types string and list") {
		cause += "; write it as a list, in brackets"
	}
	// The test of a size fails inside a list of its own, which is no place in the file.
	if path := first.Path(); len(path) > 0 && path[0] != "0" {
		cause = strings.TrimPrefix(strings.Join(path, "."), "#") + ": " + cause
	}
	for _, pos := range cueerrors.Positions(err) {
		if pos.Filename() == name {
			line = pos.Line()
			break
		}
	}
	if strings.HasPrefix(cause, name) {
		// The YAML reader gives the place itself.
		return errors.New(cause)
	}
	return fmt.Errorf("%s: %s", schemas.Location{Source: name, Line: line}, cause)
}
