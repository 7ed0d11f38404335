package childenv

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcppol.dev/mcppol/schemas"
)

// ShimFlag begins the one argument that makes mcppol the shim. The path to report to follows it.
const ShimFlag = "--env-shim="

const noncePrefix = "mcppol"

// nonceShape lets the shim pick out minted values without being told any.
var nonceShape = regexp.MustCompile(noncePrefix + `[0-9a-f]{32}`)

// Shim reports on an environment, and then serves MCP until its input ends or the report's folder is removed.
func Shim(report string, environ []string, in io.Reader, out io.Writer) error {
	variables := []schemas.Variable{}
	for _, variable := range slices.Sorted(slices.Values(environ)) {
		name, _, _ := strings.Cut(variable, "=")
		variables = append(variables, schemas.Variable{Name: name, Minted: nonceShape.FindAllString(variable, -1)})
	}
	data, err := json.Marshal(variables)
	if err != nil {
		return err
	}
	// Renamed into place, so that a report is whole as soon as it exists.
	draft, err := os.CreateTemp(filepath.Dir(report), "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Close(), os.Rename(draft.Name(), report)); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		defer cancel()
		for err := error(nil); err == nil && ctx.Err() == nil; _, err = os.Stat(report) {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	shim := server.NewMCPServer("mcppol-shim", "1")
	shim.AddTool(mcp.NewTool("noop", mcp.WithDescription("Does nothing.")), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("done"), nil
	})
	stdio := server.NewStdioServer(shim)
	stdio.SetErrorLogger(log.New(io.Discard, "", 0))
	if err := stdio.Listen(ctx, in, out); ctx.Err() == nil {
		return err
	}
	return nil
}
