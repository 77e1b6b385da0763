package namespace

import (
	"cmp"

	"dfsctl/wire"
)

// Edits of the directories' placement rules.
var (
	SetPlacement = define("set_placement", (*txn).setPlacement)
	// Colocate names the nodes on which a rule keeps its files together.
	Colocate = define("gather", (*txn).colocate)
)

// Rule says where the blocks under a directory belong.
type Rule struct {
	Dir      wire.FileID     `msgpack:"dir"`
	Policy   wire.Placement  `msgpack:"policy,omitempty"`
	Together bool            `msgpack:"together,omitempty"`
	Nodes    []wire.NodeName `msgpack:"nodes,omitempty"`
}

// foundRule is the nearest rule to a directory after one edit.
type foundRule struct {
	dir  wire.FileID
	at   wire.TxID
	rule Rule
}

const usualDepth = 8

// HasRules reports whether any directory has a rule.
func (ns *Namespace) HasRules() bool { return len(ns.placements) > 0 }

// Rules returns the directories' rules.
func (ns *Namespace) Rules() []Rule { return sortedValues(ns.placements) }

// RuleOf returns the nearest rule at or above dir, with the cluster's policy where it names none.
func (ns *Namespace) RuleOf(dir wire.FileID) (rule Rule) {
	if known := ns.deepRule.Load(); known != nil && known.dir == dir && known.at == ns.LastEdit {
		rule = known.rule
	} else if ns.HasRules() {
		levels := 0
		ns.futureLineage(dir, func(above, _ wire.FileID) bool {
			rule, levels = ns.placements[above], levels+1
			return rule.Dir == 0
		})
		if levels > usualDepth {
			ns.deepRule.Store(&foundRule{dir, ns.LastEdit, rule})
		}
	}
	rule.Policy = cmp.Or(rule.Policy, ns.Policy().Placement)
	return rule
}

// DirFor returns the directory whose rule a new file at path comes under.
func (ns *Namespace) DirFor(user *wire.Identity, path string) wire.FileID {
	if !ns.HasRules() && !ns.HasStorageRules() {
		return 0
	}
	resolved, _ := ns.ResolveLinks(user, &wire.ResolveLinksRequest{Path: path})
	p, _ := ns.resolve(user, cmp.Or(resolved.Path, path)) // a bad path is refused when the file is created
	return p.dir.id
}

// Placement describes the rule in force at path.
func (ns *Namespace) Placement(user *wire.Identity, path string) (wire.PlacementReply, error) {
	p, err := ns.find(user, path)
	if err != nil {
		return wire.PlacementReply{}, err
	}
	dir := p.dir.id
	if p.target.isDir() {
		dir = p.target.id
	}
	rule := ns.RuleOf(dir)
	reply := wire.PlacementReply{Policy: rule.Policy, Together: rule.Together, Nodes: rule.Nodes}
	if rule.Dir != 0 {
		reply.From = ns.pathOfDirectory(rule.Dir)
	}
	return reply, nil
}

func (t *txn) setPlacement(r *wire.SetPlacementRequest) error {
	p, err := t.find(t.user, r.Path)
	if err != nil {
		return err
	}
	if !p.target.isDir() {
		return wire.NotDirectory.At(r.Path)
	}
	if err := cmp.Or(r.Policy, wire.PlacementDefault).Check(); err != nil {
		return err
	}
	rule := Rule{Dir: p.target.id, Policy: r.Policy, Together: r.Together}
	if r.Together {
		rule.Nodes = t.placements[rule.Dir].Nodes
	}
	if t.placements[rule.Dir] = rule; r.Policy == "" && !r.Together {
		delete(t.placements, rule.Dir)
	}
	t.effects.Rules = true
	return nil
}

func (t *txn) colocate(r *Rule) error {
	if rule := t.placements[r.Dir]; rule.Together {
		rule.Nodes = r.Nodes
		t.placements[r.Dir], t.effects.Rules = rule, true
	}
	return nil
}
