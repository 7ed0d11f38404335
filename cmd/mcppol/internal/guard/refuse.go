package guard

import (
	"context"
	"io"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/mcp"
)

// handshakeTime is how long a guard that will not start waits for the host to ask, or to hang up once it has been told.
const handshakeTime = 2 * time.Second

// refuseToStart answers the host with the reason. A host shows that to its user, and says only "connection closed" of a program that exits.
func refuseToStart(ctx context.Context, options Options, reason error) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	quiet := time.AfterFunc(handshakeTime, end)
	defer quiet.Stop()
	go func() {
		defer end()
		_ = mcp.ReadMessages(options.FromHost, func(message mcp.Message) { // However the input ends, so does the guard.
			if message.IsRequest() && ctx.Err() == nil {
				quiet.Reset(handshakeTime)
				_, _ = io.WriteString(options.ToHost, errorReply(message.ID, mcpgo.INTERNAL_ERROR, reason.Error()).Text+"\n")
			}
		})
	}()
	<-ctx.Done()
}
