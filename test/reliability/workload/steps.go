package workload

import (
	"context"
	"math/rand/v2"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// fullReplication is that of new files. Some are later given one copy less.
const fullReplication = 3

func (a *actor) oneIn(n int) bool { return a.random.IntN(n) == 0 }
func (a *actor) anyName() name    { return name(a.random.IntN(names)) }

func (a *actor) nameBut(n name) name { return (n + 1 + name(a.random.IntN(names-1))) % names }

// pause ends at a multiple of the mean, so that clients often call at the same moment.
func (a *actor) pause(ctx context.Context) {
	if a.oneIn(3) {
		return
	}
	beat := a.config.Pause
	wait.Sleep(ctx, time.Duration(1+a.random.IntN(2))*beat-time.Since(a.began)%beat)
}

func (a *actor) pieceOf(length int) piece {
	return piece{uint32(a.random.IntN(poolSize - length)), uint32(length)}
}

// anyPiece is small enough to be packed, is so only from level 2, or spans two blocks.
func (a *actor) anyPiece() piece {
	switch {
	case a.oneIn(a.config.LargeEvery):
		return a.pieceOf(wire.MinBlockSize + a.random.IntN(wire.MaxSmallBlock))
	case a.oneIn(4):
		return a.pieceOf(wire.MaxSmallBlock + a.random.IntN(wire.MaxSmallBlock))
	}
	return a.pieceOf(1 + a.random.IntN(5*wire.ChunkSize))
}

func (a *actor) step(ctx context.Context) {
	if a.number == watcher {
		a.watch(ctx)
		return
	}
	switch choice := a.random.IntN(21); {
	case choice < 9:
		if in := a.arenaOf(ctx, shared); in != nil {
			a.contend(ctx, in)
		}
	case choice < 17:
		if in := a.arenaOf(ctx, a.number); in != nil {
			if a.write(ctx, in); len(a.config.Codes) > 0 && a.oneIn(5) {
				a.store(ctx, in)
			}
		}
	case choice < 18:
		if in := a.round.pick(a.random); in != nil {
			a.freeze(ctx, in)
		}
	case choice < 19:
		if in := a.round.arenaOf(shared); in != nil {
			a.govern(ctx, in)
		}
	default:
		if in := a.round.pick(a.random); in != nil {
			a.look(ctx, in)
		}
	}
}

// watch only reads, so nothing but a refusal moves its client away from a deposed NameNode.
func (a *actor) watch(ctx context.Context) {
	if in := a.round.arenaOf(shared); in != nil {
		a.list(ctx, in, live)
	}
	if in := a.round.pick(a.random); in != nil {
		a.look(ctx, in)
	}
}

// contend makes a call on names that all writers use. Most have another outcome if they are made twice.
func (a *actor) contend(ctx context.Context, in *arena) {
	n := a.anyName()
	switch choice := a.random.IntN(10); {
	case choice < 1:
		a.change(ctx, in, call{verb: mkdir, name: n})
	case choice < 4:
		a.change(ctx, in, call{verb: put, name: n, piece: a.pieceOf(a.random.IntN(wire.ChunkSize)), replication: fullReplication, overwrite: a.oneIn(3)})
	case choice < 6:
		a.change(ctx, in, call{verb: rename, name: n, other: a.nameBut(n), overwrite: a.oneIn(2)})
	case choice < 9:
		a.change(ctx, in, call{verb: remove, name: n})
	default:
		a.stat(ctx, in, live, n)
	}
	if a.oneIn(2) { // a standby is furthest behind just after a change
		a.peek(ctx, in, n)
	}
}

// govern changes who may enter an arena, or how much it may hold.
func (a *actor) govern(ctx context.Context, in *arena) {
	if a.oneIn(2) {
		a.change(ctx, in, call{verb: limit, quota: pickOne(a.random, wire.Quota{}, wire.Quota{Names: names}, wire.Quota{Space: fullReplication * wire.ChunkSize / 2})})
	} else {
		a.change(ctx, in, call{verb: pickOne(a.random, bar, admit, admit)})
	}
}

func pickOne[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// discard deletes or truncates a file, and leaves it in the trash.
func (a *actor) discard(ctx context.Context, in *arena, c call) {
	c.kept = a.oneIn(2)
	if done := a.change(ctx, in, c); c.kept {
		in.trashed = done
	}
}

// undo restores what was discarded last, in the place of whatever has its name now.
func (a *actor) undo(ctx context.Context, in *arena) {
	was := in.trashed
	if a.change(ctx, in, call{verb: remove, name: was.name}).fate() == answered {
		in.trashed = nil
		a.change(ctx, in, call{verb: restore, name: was.name, item: was.item})
	}
}

// write changes a file in the actor's own arena. It looks first, which tells the model the size of closed files.
func (a *actor) write(ctx context.Context, in *arena) {
	listing := a.list(ctx, in, live)
	if listing.err != nil {
		return
	}
	n := a.anyName()
	other := a.nameBut(n)
	file, source := listing.seen[n], listing.seen[other]
	fresh := call{name: n, piece: a.anyPiece(), replication: fullReplication, overwrite: file.exists}
	p := a.anyProtocol()
	switch choice := a.random.IntN(18); {
	case in.trashed != nil && in.trashed.item != 0 && a.oneIn(2):
		a.undo(ctx, in)
	case choice < 3, !file.exists && choice < 8:
		if fresh.verb = put; p.Put != nil {
			a.putThrough(ctx, p, in, fresh)
		} else {
			a.change(ctx, in, fresh)
		}
	case choice < 4, !file.exists:
		fresh.verb = create
		a.stream(ctx, in, fresh)
	case choice < 9 && !file.open && p.Append != nil:
		a.appendThrough(ctx, p, in, n, file.size, fresh.piece)
	case choice < 9, file.open:
		a.stream(ctx, in, call{verb: reopen, name: n, piece: fresh.piece})
	case file.size > 0 && p.Edit != nil:
		a.editThrough(ctx, p, in, n, file.size)
	case choice < 11:
		a.discard(ctx, in, call{verb: truncate, name: n, size: a.random.Int64N(file.size + 1)})
	case choice < 13 && source.exists && !source.open:
		a.change(ctx, in, call{verb: concat, name: n, other: other})
	case choice < 14:
		a.change(ctx, in, call{verb: setReplication, name: n, replication: 2*fullReplication - 1 - file.replication})
	case choice < 15:
		a.change(ctx, in, call{verb: rename, name: n, other: other, overwrite: true})
	case choice < 16:
		a.discard(ctx, in, call{verb: remove, name: n})
	default:
		a.rewrite(ctx, in, n)
	}
	if p := a.anyProtocol(); p.Open != nil && in.doubtCount() == 0 { // nobody is changing the file, so any protocol must show it
		a.readThrough(ctx, p, in, live, n)
	}
}

// freeze takes a snapshot and looks at it at once, so that any later change to it shows. One that exists may go.
func (a *actor) freeze(ctx context.Context, in *arena) {
	v := view(1 + a.random.IntN(views-1))
	if c := a.change(ctx, in, call{verb: snapshot, view: v}); c.err == nil {
		a.list(ctx, in, v)
	} else if a.oneIn(2) {
		a.change(ctx, in, call{verb: dropSnapshot, view: v})
	}
}

func (a *actor) look(ctx context.Context, in *arena) {
	v := live
	if a.oneIn(3) {
		v = view(a.random.IntN(views))
	}
	p := a.anyProtocol()
	switch choice := a.random.IntN(6); {
	case choice < 2 && !a.guest:
		a.summarize(ctx, in)
	case choice < 3:
		a.list(ctx, in, v)
	case p.OpensAtomically:
		a.readThrough(ctx, p, in, v, a.anyName())
	default:
		a.read(ctx, in, v, a.anyName(), max(2*a.random.Float64()-1, 0))
	}
}
