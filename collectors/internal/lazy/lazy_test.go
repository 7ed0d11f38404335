package lazy

import "testing"

func TestAnExpressionIsCompiledOnceAndOnlyIfUsed(t *testing.T) {
	Regexp("(") // Compiling it would panic.
	digits := Regexp(`^\d+$`)
	if first := digits(); first != digits() || !first.MatchString("12") {
		t.Error("it is compiled anew, or wrongly")
	}
}
