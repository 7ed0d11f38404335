package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// A program starts suspended, so that it is in its job before it can start another.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED}
}

// Windows has no polite signal. The rest of the family goes when its job is closed.
func terminate(leader *os.Process) { _ = leader.Kill() }

func kill(leader *os.Process, _ []int) { _ = leader.Kill() }

var (
	needsNoQuotes = regexp.MustCompile(`^[\w#$*+./:?@\\-]+$`)
	// beforeQuote matches the backslashes that would escape a quote.
	beforeQuote = regexp.MustCompile(`(\\+)("|$)`)
	// Between quotes, cmd.exe acts only on these two. An empty slice of %cd% keeps a percent sign from beginning a variable.
	inQuotes = strings.NewReplacer(`"`, `""`, `%`, `%%cd:~,%`)
)

// quoteForScript gives a batch file, such as npm's shims, its arguments whole. Windows hands those to cmd.exe, whose rules are not a program's.
func quoteForScript(cmd *exec.Cmd) {
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension != ".cmd" && extension != ".bat" {
		return
	}
	words := []string{`"` + cmd.Path + `"`}
	for _, arg := range cmd.Args[1:] {
		if strings.ContainsAny(arg, "\r\n") {
			cmd.Err = errors.New("a batch file cannot be given an argument with a line break")
		}
		if !needsNoQuotes.MatchString(arg) {
			arg = `"` + inQuotes.Replace(beforeQuote.ReplaceAllString(arg, `$1$1$2`)) + `"`
		}
		words = append(words, arg)
	}
	system, err := windows.GetSystemDirectory()
	cmd.Path, cmd.Err = filepath.Join(system, "cmd.exe"), errors.Join(cmd.Err, err)
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`
}
