package hdfs

import (
	"slices"
	"strings"

	"dfsctl/cli/internal/members"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var forceActive = reasons{"--forceactive": "a NameNode that is unfit never leads"}

var haadmin = &tool{
	name: "haadmin", short: "Watch the NameNodes and move the lead, spelled as in HDFS",
	verbs: []verb{
		{name: "-getServiceState", synopsis: "NAME", run: getServiceState},
		{name: "-getAllServiceState", run: getAllServiceState},
		{name: "-checkHealth", synopsis: "NAME", run: checkHealth},
		{name: "-failover", synopsis: "[--forcefence] FROM TO", run: failover, refused: forceActive},
		{name: "-transitionToActive", synopsis: "[--forcemanual] NAME", run: transitionToActive, refused: forceActive},
		{name: "-transitionToStandby", synopsis: "[--forcemanual] NAME", run: transitionToStandby},
	},
	refused: reasons{"-transitionToObserver": "there are no observers"},
}

func (c *call) nameNodes() (client.Group, error) {
	cluster, err := c.Client()
	if err != nil {
		return nil, err
	}
	group, err := cluster.Members(c.Ctx)
	return slices.DeleteFunc(group, func(m client.MemberReport) bool { return m.Role != wire.RoleNameNode }), err
}

func namesOf(group client.Group) (names []string) {
	for _, member := range group {
		names = append(names, string(member.Name))
	}
	return names
}

func (c *call) nameNode(name string) (client.MemberReport, error) {
	group, err := c.nameNodes()
	member, found := group.Named(wire.NodeName(name))
	if err == nil && !found {
		err = shell.Usagef("%q is not a NameNode; they are %s", name, strings.Join(namesOf(group), ", "))
	}
	return member, err
}

// answering returns the NameNode that the operand names, if it answers.
func (c *call) answering() (client.MemberReport, error) {
	member, err := c.nameNode(c.operands[0])
	if err == nil && !member.Answers() {
		err = wire.Unavailable.Errorf("%s is %s; see `dfsctl ha status`", member.Name, member.State)
	}
	return member, err
}

func getServiceState(c *call) error {
	member, err := c.answering()
	if err == nil {
		c.say("%s", member.State)
	}
	return err
}

func getAllServiceState(c *call) error {
	group, err := c.nameNodes()
	for _, member := range group {
		state := string(member.State)
		if !member.Answers() {
			state = "Failed to connect: " + state
		}
		c.say("%-50s %-10s", member.Address, state)
	}
	return err
}

func checkHealth(c *call) error {
	member, err := c.answering()
	if err == nil && member.Lagging {
		err = wire.Failed.Errorf("%s is far behind, or its disk has stalled; see `dfsctl ha status`", member.Name)
	}
	return err
}

// failover leaves FROM out of its request, since with it nothing would happen if a third NameNode were the active one.
func failover(c *call) error {
	from, to := c.operands[0], c.operands[1]
	if from == to {
		return shell.Usagef("FROM and TO both name %s", to)
	}
	if _, err := c.nameNode(from); err != nil {
		return err
	}
	return c.sayUnless(c.moveLead(wire.FailoverRequest{To: wire.NodeName(to)}), "Failover from %s to %s successful", from, to)
}

func transitionToActive(c *call) error {
	return c.moveLead(wire.FailoverRequest{To: wire.NodeName(c.operands[0])})
}

func transitionToStandby(c *call) error {
	return c.moveLead(wire.FailoverRequest{From: wire.NodeName(c.operands[0])})
}

func (c *call) moveLead(request wire.FailoverRequest) error {
	if request.To == "" && request.From == "" { // it would mean any NameNode
		return shell.ErrEmpty("the name")
	}
	if err := c.Connect(); err != nil {
		return err
	}
	_, _, err := members.Failover(&c.Job, request)
	return err
}
