package hdfs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/storagerules"
	"dfsctl/cli/shell"
	"dfsctl/node/gateway/semantics"
	"dfsctl/node/placement"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

const anyCode = "every policy such as RS-6-3-1024k can always be used"

var ec = &tool{
	name: "ec", short: "Set erasure codes, spelled as in HDFS",
	verbs: []verb{
		{name: "-setPolicy", synopsis: "-path DIR [-policy POLICY] [-replicate]", run: onPaths(setCode)},
		{name: "-getPolicy", synopsis: "-path PATH", run: onPath(getCode)},
		{name: "-unsetPolicy", synopsis: "-path DIR", run: onPath(unsetCode)},
		{name: "-listPolicies", run: listCodes},
		{name: "-enablePolicy", synopsis: "-policy POLICY", run: enableCode},
		{name: "-verifyClusterSetup", synopsis: "[-policy] [POLICY...]", run: connected(verifyCodes)},
	},
	refused: reasons{"-addPolicies": anyCode, "-removePolicy": anyCode, "-disablePolicy": anyCode, "-listCodecs": "every code is Reed-Solomon"},
}

// codingPolicy is one that HDFS has built in.
type codingPolicy struct {
	id    int
	codec string
	code  wire.ErasureCode
}

var (
	defaultCodingPolicy = codingPolicy{1, "rs", wire.ErasureCode{Data: 6, Parity: 3}}
	codingPolicies      = []codingPolicy{
		{5, "rs", wire.ErasureCode{Data: 10, Parity: 4}}, {2, "rs", wire.ErasureCode{Data: 3, Parity: 2}}, defaultCodingPolicy,
		{3, "rs-legacy", wire.ErasureCode{Data: 6, Parity: 3}}, {4, "xor", wire.ErasureCode{Data: 2, Parity: 1}},
	}
)

func (p codingPolicy) name() string {
	return fmt.Sprintf("%s-%d-%d-1024k", strings.ToUpper(p.codec), p.code.Data, p.code.Parity)
}

// codeName prefers the name of a policy that is built in.
func codeName(code wire.ErasureCode) string {
	if i := slices.IndexFunc(codingPolicies, func(p codingPolicy) bool { return p.code == code }); i >= 0 {
		return codingPolicies[i].name()
	}
	return codingPolicy{codec: "rs", code: code}.name()
}

var codingPolicyName = pattern.Lazy(`(?i)^(?:RS|RS-LEGACY|XOR)-(\d+)-(\d+)-\d+k$`)

// parseCode has no use for a policy's codec and the size of its cells, which change neither the space nor the safety.
func parseCode(name string) (wire.ErasureCode, error) {
	parts := codingPolicyName().FindStringSubmatch(name)
	if parts == nil {
		return wire.ErasureCode{}, shell.Usagef("%q is not a policy such as %s; -listPolicies lists some", name, defaultCodingPolicy.name())
	}
	code, err := wire.ParseErasureCode(parts[1] + "+" + parts[2])
	if err != nil {
		return code, shell.Usage(err)
	}
	return code, nil
}

func setCode(c *call, j *batch.Job) (err error) {
	name, code := "default", defaultCodingPolicy.code
	switch {
	case c.has("-replicate") && c.has("-policy"):
		return shell.Usagef("give -replicate or -policy, not both")
	case c.has("-replicate"), c.value("-policy") == "replication":
		name, code = "replication", wire.ErasureCode{}
	case c.has("-policy"):
		name = c.value("-policy")
		if code, err = parseCode(name); err != nil {
			return err
		}
	}
	change := storagerules.Change{Set: wire.StorageRule{Storage: wire.Storage{Code: code}, Fields: wire.StorageCode}}
	return c.changeCode(j, change, c.value("-path"), "Set "+name+" erasure coding policy on")
}

func unsetCode(c *call, j *batch.Job, dir batch.Item, rules wire.StorageReply) error {
	if dir.Dir && rules.From(wire.StorageCode) != rules.Dir {
		j.Fail(dir.Shown, errors.New("No erasure coding policy explicitly set; for copies below a coded directory, use -setPolicy -replicate")) //nolint:staticcheck // HDFS's words
		return nil
	}
	return c.changeCode(j, storagerules.Change{Clear: wire.StorageCode}, c.value("-path"), "Unset erasure coding policy from")
}

func (c *call) changeCode(j *batch.Job, change storagerules.Change, typed, done string) error {
	return change.Apply(j, []string{typed}, func(dir batch.Item, _ wire.StorageReply) {
		if c.say("%s %s", done, dir.Shown); dir.Children > 0 {
			c.Warnf("unlike in HDFS, this also applies to the files that are in %s already; `dfsctl storage status` follows their conversion", c.Text(dir.Shown))
		}
	})
}

func getCode(c *call, _ *batch.Job, item batch.Item, rules wire.StorageReply) error {
	if code := rules.InForce().Code; code.IsZero() {
		c.say("The erasure coding policy of %s is unspecified", item.Shown)
	} else {
		c.say("%s", codeName(code))
	}
	return nil
}

func listCodes(c *call) error {
	c.say("Erasure Coding Policies:")
	for _, p := range codingPolicies {
		c.say("ErasureCodingPolicy=[Name=%s, Schema=[ECSchema=[Codec=%s, numDataUnits=%d, numParityUnits=%d]], CellSize=1048576, Id=%d], State=ENABLED",
			p.name(), p.codec, p.code.Data, p.code.Parity, p.id)
	}
	return nil
}

// enableCode only checks the name.
func enableCode(c *call) error {
	_, err := parseCode(c.value("-policy"))
	return c.sayUnless(err, "Erasure coding policy %s is enabled", c.value("-policy"))
}

func verifyCodes(c *call) error {
	names := c.operands
	if len(names) == 0 {
		names = []string{defaultCodingPolicy.name()}
	}
	nodes, err := c.DFS.AllNodes(c.Ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		code, err := parseCode(name)
		if err != nil {
			return err
		}
		if misfits := placement.TopologyOf(nodes).Misfits(wire.Storage{Code: code}); len(misfits) > 0 {
			return fmt.Errorf("the cluster cannot support %s: %s", name, strings.Join(misfits, "; "))
		}
	}
	c.say("The cluster setup can support EC policies: %s", strings.Join(names, ", "))
	return nil
}

// codeColumn returns what -e adds to a row, or nil without -e. A code's name comes after prefix.
func (c *call) codeColumn(j *batch.Job, prefix string) func(batch.Item) string {
	if !c.has("-e") {
		return nil
	}
	return func(item batch.Item) string {
		switch code, err := codeOf(j, item); {
		case !j.OK(item.Shown, err):
			return "?"
		case code.IsZero():
			return semantics.Replicated
		default:
			return prefix + codeName(code)
		}
	}
}

// codeOf returns the code that a directory's rule asks for, or that a file's blocks have.
func codeOf(j *batch.Job, item batch.Item) (wire.ErasureCode, error) {
	if item.Unmade || !item.Dir && item.CodedBytes == 0 {
		return wire.ErasureCode{}, nil
	}
	ctx, path := j.At(item)
	if !item.Dir {
		_, blocks, err := j.DFS.Locations(ctx, path)
		if i := slices.IndexFunc(blocks, func(b wire.LocatedBlock) bool { return b.Coded != nil }); i >= 0 {
			return blocks[i].Coded.Coding.Code, nil
		} else if !errors.Is(err, wire.Denied) { // whoever may not read the file may still see its rule
			return wire.ErasureCode{}, err
		}
	}
	rules, err := semantics.New(j.DFS, "").StorageRules(ctx, path)
	return rules.InForce().Code, err
}
