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
type Term struct{ Word, Argument string }

// Action is something that an expression does with an entry.
type Action string

// The actions.
const (
	Print  Action = "-print"
	Print0 Action = "-print0"
	Delete Action = "-delete"
)

// Query is a parsed expression.
type Query struct {
	root    node
	actions []Action
	byName  bool
}

// node evaluates part of an expression.
type node func(status *wire.FileStatus, act func(Action) bool) bool

// Parse reads terms, in which ages count back from now. With no action, it prints what matches.
func Parse(terms []Term, now time.Time) (*Query, error) {
	p := parser{terms: terms, now: now}
	root := node(func(*wire.FileStatus, func(Action) bool) bool { return true })
	if len(terms) > 0 {
		var err error
		if root, err = p.or(); err != nil {
			return nil, err
		}
		if len(p.terms) > 0 {
			return nil, errors.New("a ) has no ( before it")
		}
	}
	if len(p.actions) == 0 {
		root = both(root, p.action(Print))
	}
	return &Query{root, p.actions, picksByName(terms)}, nil
}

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

// Run evaluates the expression for one entry. act carries out an action and says whether it succeeded.
func (q *Query) Run(status *wire.FileStatus, act func(Action) bool) { q.root(status, act) }

type parser struct {
	terms   []Term
	now     time.Time
	actions []Action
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
	return func(s *wire.FileStatus, act func(Action) bool) bool { return left(s, act) || right(s, act) }, err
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
	return func(s *wire.FileStatus, act func(Action) bool) bool { return left(s, act) && right(s, act) }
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
		return func(s *wire.FileStatus, act func(Action) bool) bool { return !inner(s, act) }, err
	case "(":
		inner, err := p.or()
		if err == nil && !p.accept(")") {
			err = errors.New("a ( is not closed")
		}
		return inner, err
	case string(Print), string(Print0), string(Delete):
		return p.action(Action(term.Word)), nil
	}
	holds, err := parseTest(term, p.now)
	if err == nil && p.deleted {
		err = fmt.Errorf("-delete comes before %s, which would then protect nothing: put -delete last", term.Word)
	}
	return func(s *wire.FileStatus, _ func(Action) bool) bool { return holds(s) }, err
}

func (p *parser) action(action Action) node {
	p.actions = append(p.actions, action)
	p.deleted = p.deleted || action == Delete
	return func(_ *wire.FileStatus, act func(Action) bool) bool { return act(action) }
}
