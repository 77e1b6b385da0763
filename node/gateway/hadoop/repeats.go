package hadoop

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"dfsctl/wire"
)

// keptAnswers is how many of the latest changes are known again, at least, when they are repeated.
const keptAnswers = 1 << 16

// callKey is a digest of a call, and of the token with which it was made.
type callKey [sha256.Size]byte

func keyOf(secret wire.TokenSecret, header *requestHeader, request []byte) (key callKey) {
	digest := sha256.New()
	digest.Write(secret)
	digest.Write(header.ClientID)
	digest.Write(binary.BigEndian.AppendUint32(nil, uint32(header.CallID)))
	digest.Write(request)
	digest.Sum(key[:0])
	return key
}

// answer is that of a call's first attempt.
type answer struct {
	working sync.WaitGroup
	reply   []byte
	err     error
}

// answers has those of the latest changes. A client whose connection breaks sends its calls again, with the same IDs.
type answers struct {
	mu           sync.Mutex
	newer, older map[callKey]*answer
}

// once is for a method that must not take effect twice. A repeat gets the first answer, and waits for it if need be.
func once(serve method) method {
	return func(s *session, header *requestHeader, request, b []byte) ([]byte, error) {
		if len(header.ClientID) == 0 { // so its call IDs may be those of another client
			return serve(s, header, request, b)
		}
		key := keyOf(s.caller.Proof.Secret, header, request)
		a, first := s.answers.begin(key)
		if first {
			// The end of the connection must not leave the outcome in doubt.
			a.reply, a.err = serve(&session{conn: s.conn, caller: s.caller, ctx: s.server.ctx}, header, request, nil)
			if a.err != nil && wire.KindOf(a.err) != wire.NoAnswer { // it changed nothing, and may succeed later
				s.answers.forget(key)
			}
			a.working.Done()
		}
		a.working.Wait()
		return append(b, a.reply...), a.err
	}
}

func (all *answers) begin(key callKey) (a *answer, first bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if a = cmp.Or(all.newer[key], all.older[key]); a != nil {
		return a, false
	}
	if all.newer == nil || len(all.newer) == keptAnswers {
		all.newer, all.older = map[callKey]*answer{}, all.newer
	}
	a = &answer{}
	a.working.Add(1)
	all.newer[key] = a
	return a, true
}

func (all *answers) forget(key callKey) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.newer, key)
	delete(all.older, key)
}
