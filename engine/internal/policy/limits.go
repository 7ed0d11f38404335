package policy

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// This file is the one defence against CUE that runs away, in a policy or in a config. CUE cannot be interrupted, so work is
// given up at a deadline and left running, and the program watches its heap. A value that is allocated in a single
// piece would end the program before either could act, so its size is tested first.

// loadDeadline bounds the reading of a policy or a config.
const loadDeadline = 30 * time.Second

var errOverrun = errors.New("overran its deadline")

// Deadline is how long CUE may take over one question.
type Deadline struct {
	Duration time.Duration
	// After stands in for [time.After], if it is set.
	After func(time.Duration) <-chan time.Time
}

// within waits for work until a deadline. Work that overruns is counted in abandoned, if that is given, until it ends.
func within[T any](ctx context.Context, deadline Deadline, work func() (T, error), abandoned *atomic.Int32) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	after := deadline.After
	if after == nil {
		after = time.After
	}
	select {
	case err := <-done:
		return result, err
	case <-after(deadline.Duration):
	case <-ctx.Done():
	}
	if abandoned != nil {
		abandoned.Add(1)
		go func() {
			<-done //nolint:errcheck // The overrun has been reported.
			abandoned.Add(-1)
		}()
	}
	return *new(T), errOverrun
}

// Loading runs work that reads the CUE of a file or a folder, until the deadline for that.
func Loading[T any](name string, work func() (T, error)) (T, error) {
	result, err := within(context.Background(), Deadline{Duration: loadDeadline}, work, nil)
	if errors.Is(err, errOverrun) {
		err = fmt.Errorf("%s: loading it %w of %s; look for a comprehension, a repetition or an alias that runs away", name, err, loadDeadline)
	}
	return result, err
}

// GuardSizes rewrites a file that is no policy, so that it tests sizes as a policy does.
func GuardSizes(file *ast.File) {
	in := newInspector(false)
	ast.Walk(file, nil, in.guardSizes)
}

func (in *inspector) guardSizes(node ast.Node) {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		if node.Op == token.MUL {
			in.guardProduct(node)
		}
	case *ast.CallExpr:
		in.guardCall(node)
	}
}

// WatchMemory returns a channel that is closed once the heap holds more than limit. What takes it cannot be stopped, so the program must then end.
func WatchMemory(ctx context.Context, limit uint64) <-chan struct{} {
	exceeded := make(chan struct{})
	go func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			metrics.Read(heap)
			if heap[0].Value.Uint64() > limit {
				close(exceeded)
				return
			}
		}
	}()
	return exceeded
}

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
	switch function := functionOf(call); {
	case len(args) == 2 && (function == "strings.Repeat" || function == "list.Repeat"):
		refuse(isTooLong(args[0], args[1]), tooLong)
	case len(args) == 4 && function == "strings.Replace":
		guardReplace(call)
	case len(args) == 2 && function == "strings.Join":
		in.guardJoin(call)
	case len(args) >= 2 && (function == "math/bits.Lsh" || function == "math/bits.Set"):
		refuse(exceeds(maxEstimate, args[1], number(1)), tooLarge)
	case len(args) == 4 && function == "strconv.FormatFloat":
		refuse(exceeds(maxEstimate, args[2], number(1)), tooLarge)
	}
}

func guardReplace(call *ast.CallExpr) {
	replacement, most := call.Args[2], call.Args[3]
	if isLiteral(replacement) {
		return
	}
	call.Args[0] = checked(call.Args[0], func(text ast.Expr) ast.Expr {
		allowed := choose(ast.NewBinExpr(token.GEQ, most, number(0)), most, length(text))
		tooMuch := ast.NewBinExpr(token.LAND, exceeds(maxEstimate, length(replacement), length(text)), exceeds(maxEstimate, length(replacement), allowed))
		// CUE would evaluate a bare name's expression afresh, which doubles the work at each nested call.
		return failIf(call, tooMuch, tooLarge, ast.NewBinExpr(token.ADD, text, ast.NewString("")))
	})
}

// guardJoin asks whether the texts would be too long together if each were as long as the longest.
func (in *inspector) guardJoin(call *ast.CallExpr) {
	separator := call.Args[1]
	// The texts of a plain list are in memory already, each with bytes of its own.
	if in.isPlainList(call.Args[0]) && isLiteral(separator) {
		return
	}
	call.Args[0] = checked(call.Args[0], func(texts ast.Expr) ast.Expr {
		// A loop of one round keeps the list from being counted again for each text.
		counting, count := loopOver("mcppolCount", ast.NewList(length(texts)))
		each, text := loopOver("mcppolText", texts)
		size := &ast.ParenExpr{X: ast.NewBinExpr(token.ADD, length(text), length(separator))}
		tooMuch := everHolds(counting, each, &ast.IfClause{Condition: exceeds(maxEstimate, size, count)})
		return failIf(call, tooMuch, tooLarge, texts)
	})
}

// isLiteral reports whether a value is written out. A text can grow only step by step with such a separator or replacement.
func isLiteral(expr ast.Expr) bool {
	_, is := unaliased(expr).(*ast.BasicLit)
	return is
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
