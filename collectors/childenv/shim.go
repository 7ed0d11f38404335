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
	if err := writeReport(report, environ); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		defer cancel()
		for ctx.Err() == nil && exists(report) {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	err := serve(ctx, in, out)
	if ctx.Err() != nil {
		// The run is over, which is no failure.
		return nil
	}
	return err
}

func writeReport(path string, environ []string) error {
	variables := []schemas.Variable{}
	for _, variable := range slices.Sorted(slices.Values(environ)) {
		name, _, _ := strings.Cut(variable, "=")
		variables = append(variables, schemas.Variable{Name: name, Minted: nonceShape.FindAllString(variable, -1)})
	}
	data, err := json.Marshal(variables)
	if err != nil {
		return err
	}
	// It is renamed into place, so that a report is whole as soon as it exists.
	draft, err := os.CreateTemp(filepath.Dir(path), "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// serve offers one tool that does nothing, so that the host is content with its server.
func serve(ctx context.Context, in io.Reader, out io.Writer) error {
	noop := func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("done"), nil
	}
	shim := server.NewMCPServer("mcppol-shim", "1")
	shim.AddTool(mcp.NewTool("noop", mcp.WithDescription("Does nothing.")), noop)
	stdio := server.NewStdioServer(shim)
	stdio.SetErrorLogger(log.New(io.Discard, "", 0))
	return stdio.Listen(ctx, in, out)
}
