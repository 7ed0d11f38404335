package gate

import (
	"context"
	"errors"

	"mcppol.dev/mcppol/collectors"
)

// Login signs a person in to the run's one server. It hands open the address to show in a browser.
func (r *Run) Login(ctx context.Context, open func(address string)) (name string, _ error) {
	server, err := r.describeRemote("login")
	if err != nil {
		return "", err
	}
	defer server.Close()
	return server.Facts().Name, server.Vet(ctx, r.objection).Login(ctx, open)
}

// Logout forgets the tokens of the run's one server, and reports whether there were any.
func (r *Run) Logout(ctx context.Context) (name string, removed bool, _ error) {
	server, err := r.describeRemote("logout")
	if err != nil {
		return "", false, err
	}
	removed, err = server.Logout(ctx)
	return server.Facts().Name, removed, err
}

func (r *Run) describeRemote(command string) (collectors.Collection, error) {
	m, err := r.oneServer(command)
	if err != nil {
		return collectors.Collection{}, err
	}
	if m.server == nil || m.server.Err == nil && m.server.Launch.URL == "" {
		return collectors.Collection{}, errors.New(command + " needs a remote server: give --url, or an entry that has a url")
	}
	// A server is often skipped until someone has signed in.
	server := *m.server
	server.Skip = nil
	return r.collector.Describe(server), nil
}
