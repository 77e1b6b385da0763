package namespace

import "dfsctl/wire"

// Edits that take DataNodes in and out of service.
var (
	SetService = define("set_service", (*txn).setService)
	// AdvanceService ends a drain, or a maintenance whose time is up.
	AdvanceService = define("advance_service", (*txn).advanceService)
)

// AdvanceServiceRequest states the order that it ends, so that it does nothing to a later one.
type AdvanceServiceRequest struct {
	Node wire.NodeName     `msgpack:"node"`
	From wire.ServiceOrder `msgpack:"from"`
}

func (t *txn) setService(r *wire.SetServiceRequest) error {
	order := wire.ServiceOrder{Service: r.Service, ByFile: r.ByFile && r.Service != wire.InService}
	switch r.Service {
	case wire.InService, wire.Decommissioning:
	case wire.Maintenance:
		if r.ForMillis <= 0 || r.ForMillis > int64(lastTime-t.now) {
			return wire.Invalid.Errorf("maintenance needs a duration above zero")
		}
		order.Until = t.now + wire.Time(r.ForMillis)
	default:
		return wire.Invalid.Errorf("a node cannot be ordered to be %.40q", r.Service)
	}
	for _, name := range r.Nodes {
		record, ok := t.nodes[name]
		if !ok {
			return wire.NoSuchNode(name)
		}
		if r.Service == wire.Maintenance && record.Service.Retiring() {
			return wire.Invalid.Errorf("%s is %s; recommission it first", name, record.Service)
		}
	}
	for _, name := range r.Nodes {
		old, next := t.nodes[name].ServiceOrder, order
		if r.ByFile && old.Service != wire.InService && !old.ByFile {
			continue
		}
		if next.Service == wire.Decommissioning && old.Service == wire.Decommissioned {
			next.Service = wire.Decommissioned
		}
		t.giveOrder(name, next)
	}
	return nil
}

func (t *txn) giveOrder(name wire.NodeName, order wire.ServiceOrder) {
	t.nodes[name] = NodeRecord{t.nodes[name].Node, order}
	t.effects.Nodes = append(t.effects.Nodes, name)
}

func (t *txn) advanceService(r *AdvanceServiceRequest) error {
	if record, ok := t.nodes[r.Node]; !ok || record.ServiceOrder != r.From {
		return wire.Stale.Errorf("the state of %s was changed by another command meanwhile", r.Node)
	}
	var next wire.ServiceOrder
	if r.From.Service.Retiring() {
		next = wire.ServiceOrder{Service: wire.Decommissioned, ByFile: r.From.ByFile}
	}
	t.giveOrder(r.Node, next)
	return nil
}
