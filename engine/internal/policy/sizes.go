package policy

import (
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// A value that grows bit by bit meets the rule's deadline or the program's limit on memory. One that is allocated
// in a single piece would end the program before anything could report it, so its size is tested first.

const (
	// maxRepeated bounds the bytes of a repeated string, and the elements of a repeated list.
	maxRepeated = 64 << 20
	tooLong     = "a repetition comes to more than 64 MiB"
	// maxEstimate is higher, since the size of a joined or replaced text is only known not to be more than an estimate.
	maxEstimate = 4 << 30
	tooLarge    = "a value could come to more than 4 GiB"
)

// guardCall bounds the functions of CUE's library that allocate their whole result at once.
func (in *inspector) guardCall(call *ast.CallExpr) {
	args := call.Args
	refuse := func(condition ast.Expr, message string) { args[1] = failIf(call, condition, message, args[1]) }
	switch {
	case isCallOf(call, "strings", "Repeat", 2), isCallOf(call, "list", "Repeat", 2):
		refuse(isTooLong(args[0], args[1]), tooLong)
	case isCallOf(call, "strings", "Replace", 4):
		refuse(exceeds(maxEstimate, length(args[0]), length(args[2])), tooLarge)
	case isCallOf(call, "strings", "Join", 2) && in.resolve(args[0], 0) != nil:
		// An item's texts are in memory already.
		refuse(exceeds(maxEstimate, length(args[0]), length(args[1])), tooLarge)
	case isCallOf(call, "strings", "Join", 2):
		args[0] = boundedTexts(call, args[0], args[1])
	case isCallOf(call, "math/bits", "Lsh", 2), isCallOf(call, "math/bits", "Set", 3):
		refuse(exceeds(maxEstimate, args[1], number(1)), tooLarge)
	case isCallOf(call, "strconv", "FormatFloat", 4):
		refuse(exceeds(maxEstimate, args[2], number(1)), tooLarge)
	}
}

// boundedTexts returns the list, unless its texts would be too long together if each were as long as the longest.
func boundedTexts(at ast.Node, list, separator ast.Expr) ast.Expr {
	// A loop of one round names a value that would else be computed again at each mention.
	naming, texts := loopOver("mcppolTexts", ast.NewList(list))
	counting, count := loopOver("mcppolCount", ast.NewList(length(texts)))
	each, text := loopOver("mcppolText", texts)
	size := &ast.ParenExpr{X: ast.NewBinExpr(token.ADD, length(text), length(separator))}
	tooMuch := everHolds(counting, each, &ast.IfClause{Condition: exceeds(maxEstimate, size, count)})
	return firstOf(yielding(failIf(at, tooMuch, tooLarge, texts), naming))
}

func loopOver(name string, source ast.Expr) (loop *ast.ForClause, element ast.Expr) {
	loop = &ast.ForClause{Value: ast.NewIdent(name), Source: source}
	return loop, &ast.Ident{Name: name, Scope: loop, Node: loop.Value}
}

// exceeds writes size * count > limit.
func exceeds(limit int64, size, count ast.Expr) ast.Expr {
	return ast.NewBinExpr(token.GTR, ast.NewBinExpr(token.MUL, size, count), number(limit))
}

// guardProduct bounds text * count and count * text, and leaves a product of numbers as it is.
func (in *inspector) guardProduct(product *ast.BinaryExpr) {
	x, y := product.X, product.Y
	if in.mayBeText(x) {
		product.Y = boundedCount(x, y)
	}
	if in.mayBeText(y) {
		product.X = boundedCount(y, x)
	}
}

func boundedCount(text, count ast.Expr) ast.Expr {
	isText := succeeds(&ast.ParenExpr{X: ast.NewBinExpr(token.AND, text, ast.NewIdent("__string"))})
	return failIf(count, choose(isText, isTooLong(text, count), ast.NewBool(false)), tooLong, count)
}

func (in *inspector) mayBeText(expr ast.Expr) bool {
	if product, ok := expr.(*ast.BinaryExpr); ok && product.Op == token.MUL {
		return in.mayBeText(product.X) || in.mayBeText(product.Y)
	}
	kind := in.typeOf(expr, 0).kind
	return kind == "" || kind == "string"
}

func isTooLong(repeated, count ast.Expr) ast.Expr {
	return exceeds(maxRepeated, length(repeated), count)
}
