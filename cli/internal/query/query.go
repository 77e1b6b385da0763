// Package query parses and evaluates the expressions of find.
package query

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"dfsctl/cli/internal/glob"
	"dfsctl/wire"
)

// Term is one word of an expression, such as "-name" or "(", with its argument if it takes one.
type Term struct {
	Word, Argument string
	// Command has the words that follow -exec.
	Command []string
	// ModTime is that of the path that -newer names.
	ModTime wire.Time
}

// Entry is what an expression is evaluated for.
type Entry struct {
	Path string // as it is printed
	*wire.FileStatus
}

// Action is something that an expression does with an entry.
type Action string

// The actions.
const (
	Print  Action = "-print"
	Print0 Action = "-print0"
	Delete Action = "-delete"
	Prune  Action = "-prune"
	Exec   Action = "-exec"
)

// Actor carries out an action and says whether it succeeded. The command is nil but for Exec.
type Actor func(Action, *Command) bool

// Query is a parsed expression.
type Query struct {
	root     node
	actions  []Action
	commands []*Command
	byName   bool
}

// node evaluates part of an expression.
type node func(Entry, Actor) bool

// Parse reads terms, in which ages count back from now. With no action, it prints what matches.
func Parse(terms []Term, now time.Time) (*Query, error) {
	p := parser{terms: terms, now: now}
	root := node(func(Entry, Actor) bool { return true })
	if len(terms) > 0 {
		var err error
		if root, err = p.or(); err != nil {
			return nil, err
		}
		if len(p.terms) > 0 {
			return nil, errors.New("a ) has no ( before it")
		}
	}
	if !slices.ContainsFunc(p.actions, func(a Action) bool { return a != Prune }) {
		root = both(root, p.action(Print, nil))
	}
	q := &Query{root, p.actions, p.commands, picksByName(terms)}
	switch {
	case q.Does(Delete) && q.Does(Prune):
		return nil, errors.New("-delete visits a directory's entries before the directory, so -prune would protect nothing: use ! -path")
	case q.Does(Delete) && slices.ContainsFunc(q.commands, func(c *Command) bool { return c.Batched }):
		return nil, errors.New(`-delete would not wait for an -exec that ends in +: end it in \;`)
	}
	return q, nil
}

// Commands returns those of each -exec, in order.
func (q *Query) Commands() []*Command { return q.commands }

// Does reports whether the expression holds the action.
func (q *Query) Does(action Action) bool { return slices.Contains(q.actions, action) }

// ByName reports whether the expression is sure to pick only names that it spells out, at least in part.
func (q *Query) ByName() bool { return q.byName }

func picksByName(terms []Term) (named bool) {
	for _, term := range terms {
		switch term.Word {
		case "-or":
			return false
		case "!", "-not":
			if !named {
				return false
			}
		case "-name", "-iname":
			pattern, _ := glob.Compile(term.Argument) // the parser has checked it
			named = named || !pattern.Indiscriminate()
		}
	}
	return named
}

// Run evaluates the expression for one entry.
func (q *Query) Run(e Entry, act Actor) { q.root(e, act) }

type parser struct {
	terms    []Term
	now      time.Time
	actions  []Action
	commands []*Command
	// deleted is set from a -delete to the end of its chain of -a.
	deleted bool
}

func (p *parser) at(words ...string) bool {
	return len(p.terms) > 0 && slices.Contains(words, p.terms[0].Word)
}

func (p *parser) accept(words ...string) bool {
	found := p.at(words...)
	if found {
		p.terms = p.terms[1:]
	}
	return found
}

func (p *parser) or() (node, error) {
	left, err := p.and()
	if err != nil || !p.accept("-or") {
		return left, err
	}
	p.deleted = false
	right, err := p.or()
	return func(s Entry, act Actor) bool { return left(s, act) || right(s, act) }, err
}

func (p *parser) and() (node, error) {
	left, err := p.operand()
	if err != nil || len(p.terms) == 0 || p.at("-or", ")") {
		return left, err
	}
	p.accept("-and")
	right, err := p.and()
	return both(left, right), err
}

func both(left, right node) node {
	return func(s Entry, act Actor) bool { return left(s, act) && right(s, act) }
}

func (p *parser) operand() (node, error) {
	if len(p.terms) == 0 {
		return nil, errors.New("the expression ends where a test is needed")
	}
	term := p.terms[0]
	p.terms = p.terms[1:]
	switch term.Word {
	case "!", "-not":
		inner, err := p.operand()
		return func(s Entry, act Actor) bool { return !inner(s, act) }, err
	case "(":
		inner, err := p.or()
		if err == nil && !p.accept(")") {
			err = errors.New("a ( is not closed")
		}
		return inner, err
	case string(Print), string(Print0), string(Delete), string(Prune):
		return p.action(Action(term.Word), nil), nil
	case string(Exec):
		command, err := parseCommand(term.Command)
		p.commands = append(p.commands, command)
		return p.action(Exec, command), err
	}
	holds, err := parseTest(term, p.now)
	if err == nil && p.deleted {
		err = fmt.Errorf("-delete comes before %s, which would then protect nothing: put -delete last", term.Word)
	}
	return func(s Entry, _ Actor) bool { return holds(s) }, err
}

func (p *parser) action(action Action, command *Command) node {
	p.actions = append(p.actions, action)
	p.deleted = p.deleted || action == Delete
	return func(_ Entry, act Actor) bool { return act(action, command) }
}
