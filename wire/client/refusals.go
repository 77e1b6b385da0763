package client

import (
	"errors"

	"dfsctl/wire/rpc"
)

// refusals decides when the NameNodes that would not deal with a call speak for the whole cluster.
// One alone may have an expired certificate, a wrong clock or another release.
type refusals struct {
	first  error
	latest map[string]attemptResult // by address
}

type attemptResult struct {
	outcome outcome
	err     error
}

func (r *refusals) note(address string, outcome outcome, err error) {
	if r.latest == nil {
		r.latest = map[string]attemptResult{}
	}
	r.latest[address] = attemptResult{outcome, err}
	if outcome == turnedAway && r.first == nil {
		r.first = err
	}
}

// verdict returns the first refusal once all addresses have been tried, none has let us in, and those that
// are down are unlikely to: one that is up has refused us, or most have certificates that we do not trust.
func (r *refusals) verdict(addresses []string) error {
	refusedUs, untrusted := false, 0
	for _, address := range addresses {
		result, tried := r.latest[address]
		switch _, itsFault := errors.AsType[rpc.UntrustedError](result.err); {
		case !tried || result.outcome == tryAgain:
			return nil
		case itsFault:
			untrusted++
		case result.outcome == turnedAway:
			refusedUs = true
		}
	}
	if refusedUs || 2*untrusted > len(addresses) {
		return r.first
	}
	return nil
}
