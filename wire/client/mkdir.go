package client

import (
	"cmp"
	"context"

	"dfsctl/wire"
)

// Mkdir makes a directory, whose parent must exist. No umask applies to mode.
func (c *Client) Mkdir(ctx context.Context, path string, mode wire.Mode) error {
	return c.MkdirWith(ctx, path, MkdirOptions{Attributes: wire.Attributes{Mode: &mode}})
}

// MkdirAll is Mkdir that makes missing ancestors too, and accepts a directory that exists.
func (c *Client) MkdirAll(ctx context.Context, path string, mode wire.Mode) error {
	return c.MkdirWith(ctx, path, MkdirOptions{Attributes: wire.Attributes{Mode: &mode}, Parents: true})
}

// MkdirOptions describe a new directory.
type MkdirOptions struct {
	// Attributes that are zero take their defaults. All but the mode need format level 2.
	wire.Attributes
	// Parents makes missing ancestors, and accepts a directory that exists, which it leaves as it is.
	Parents bool
	// Masked, ExactMode and Umask are as in CreateOptions.
	Masked, ExactMode bool
	Umask             wire.Umask
}

// MkdirWith makes a directory with all its attributes in one step.
func (c *Client) MkdirWith(ctx context.Context, path string, options MkdirOptions) error {
	a := options.Attributes
	request := &wire.MkdirRequest{
		Path: path, Mode: wire.FullDirMode, Parents: options.Parents, Masked: options.Masked, Umask: cmp.Or(options.Umask, c.config.Umask), ExactMode: options.ExactMode,
		Owner: a.Owner, Group: a.Group, ModTime: a.ModTime, AccessTime: a.AccessTime, ACL: a.ACL, Xattrs: a.Xattrs,
	}
	switch {
	case a.Mode != nil:
		request.Mode = *a.Mode
	case a.ACL != nil && len(*a.ACL) > 0:
		whole, err := a.WholeACL(true)
		if err != nil {
			return at(path, err)
		}
		request.Mode = whole.Mode()
	default:
		request.Masked = true
	}
	_, err := changeAt(ctx, c, wire.Mkdir, request, path)
	return err
}

// Umask returns the umask that the client's new files and directories get: its own, or else the cluster's.
func (c *Client) Umask(ctx context.Context) (wire.Umask, error) {
	if c.config.Umask != "" {
		return c.config.Umask, nil
	}
	policy, _, err := c.Policy(ctx)
	return cmp.Or(policy.Umask, wire.DefaultUmask), err
}
