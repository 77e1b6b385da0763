package filecheck

import (
	"context"
	"errors"
	"fmt"

	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type setAsideJSON struct {
	Block         string          `json:"block"`
	Length        int64           `json:"length"`
	Nodes         []wire.NodeName `json:"nodes"`
	Code          string          `json:"code,omitempty"`
	SalvagedTo    string          `json:"salvaged_to,omitempty"`
	SalvagedBytes int64           `json:"salvaged_bytes,omitempty"`
}

func setAsideOf(block wire.LocatedBlock, salvaged fsck.Salvaged) setAsideJSON {
	entry := setAsideJSON{block.Block.ID.String(), block.Block.Length, append([]wire.NodeName{}, fsck.Holders(block)...), "", salvaged.Path, salvaged.Bytes}
	if block.Coded != nil {
		entry.Code = block.Coded.Coding.Code.String()
	}
	return entry
}

func runSetAside(ctx context.Context, env *shell.Env, verb string, args []string) error {
	run := map[string]func(context.Context, *shell.Env, *client.Client) error{
		"list": listSetAside, "salvage": salvageSetAside, "purge": purgeSetAside,
	}[verb]
	switch {
	case run == nil:
		return shell.Usagef("--set-aside takes list, salvage or purge, not %q", verb)
	case len(args) > 0 && args[0] != "/":
		return shell.Usagef("set-aside blocks belong to no path; leave out `%s'", args[0])
	}
	cluster, err := env.Client()
	if err != nil {
		return err
	}
	return run(ctx, env, cluster)
}

// setAsideTotals totals the set-aside blocks.
type setAsideTotals struct {
	blocks int
	bytes  int64
	last   wire.BlockID
}

func (s setAsideTotals) String() string {
	return fmt.Sprintf("%s (%s)", text.Count(s.blocks, "set-aside block"), text.Size(s.bytes))
}

func visitSetAside(ctx context.Context, cluster *client.Client, visit func(wire.LocatedBlock) error) (s setAsideTotals, err error) {
	for block, err := range fsck.SetAside(ctx, cluster) {
		if err == nil {
			err = visit(block)
		}
		if err != nil {
			return s, err
		}
		s = setAsideTotals{s.blocks + 1, s.bytes + block.Block.Length, block.Block.ID}
	}
	return s, nil
}

func listSetAside(ctx context.Context, env *shell.Env, cluster *client.Client) error {
	all, err := visitSetAside(ctx, cluster, func(block wire.LocatedBlock) error {
		entry := setAsideOf(block, fsck.Salvaged{})
		holders := fsck.List(entry.Nodes)
		if entry.Code != "" {
			holders += fmt.Sprintf(" (fragments of code %s)", entry.Code)
		}
		if env.JSON {
			env.PrintJSON(entry)
		} else {
			env.Printf("%s  %10d  %s\n", entry.Block, entry.Length, env.Text(holders))
		}
		return nil
	})
	if err == nil {
		env.Infof("%v", all)
	}
	return err
}

func salvageSetAside(ctx context.Context, env *shell.Env, cluster *client.Client) error {
	if err := fsck.Settled(ctx, cluster); err != nil {
		return err
	}
	meter := env.Meter("Salvaging", text.Size)
	defer meter.Stop()
	_, err := visitSetAside(ctx, cluster, func(block wire.LocatedBlock) error {
		salvaged, err := fsck.SalvageSetAside(ctx, cluster, block)
		meter.Advance(block.Block.Length)
		if env.StdoutIsTerminal {
			meter.Clear()
		}
		switch {
		case errors.Is(err, wire.SafeMode) || ctx.Err() != nil:
			return err
		case err != nil:
			env.Report(block.Block.ID.String(), err)
		case salvaged.Bytes < block.Block.Length:
			env.Report(block.Block.ID.String(), wire.Corrupt.Errorf("only %d of its %d bytes could be salvaged", salvaged.Bytes, block.Block.Length))
		case env.JSON:
			env.PrintJSON(setAsideOf(block, salvaged))
		default:
			env.Infof("Salvaged %d B into %s", salvaged.Bytes, salvaged.Path)
		}
		return nil
	})
	if err == nil {
		env.Infof("The blocks themselves stay until `dfsctl fsck --set-aside purge`.")
	}
	return err
}

func purgeSetAside(ctx context.Context, env *shell.Env, cluster *client.Client) error {
	all, err := visitSetAside(ctx, cluster, func(wire.LocatedBlock) error { return nil })
	if err != nil {
		return err
	}
	if err := env.Confirm(ctx, fmt.Sprintf("delete %v for good", all)); err != nil {
		return err
	}
	if err := fsck.Settled(ctx, cluster); err != nil {
		return err
	}
	purged, err := fsck.PurgeSetAside(ctx, cluster, all.last)
	env.Announce(map[string]int{"purged": purged}, "Purged %s.", text.Count(purged, "block"))
	if err == nil && purged < all.blocks {
		return wire.Unavailable.Errorf("no live DataNode holds the other %d; purge again when their nodes are back", all.blocks-purged)
	}
	return err
}
