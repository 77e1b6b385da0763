package wire

// Calls with which a session keeps a file's content beyond its name.
var (
	Pin   = Op[PinRequest, PinReply]{Name: "pin", Callers: Users, Delegable: true, Grows: true, Audit: AuditRefusals, Level: Level2, ReadsFiles: true}
	Unpin = Op[UnpinRequest, Empty]{Name: "unpin", Callers: Users, Delegable: true, Uncapped: true, Audit: AuditRefusals, Level: Level2}
)

// PinID names one pin of a session.
type PinID uint64

// MaxPins bounds the pins of one session.
const MaxPins = 1 << 14

// PinRequest keeps the present content of a file that the caller may read, whatever then becomes
// of the file. The pin lasts until it is released or its session ends.
type PinRequest struct {
	CallID `msgpack:",inline"`
	Path   string     `msgpack:"path"`
	If     *Condition `msgpack:"if,omitempty"`
}

// PinReply names the pin.
type PinReply struct {
	Pin PinID `msgpack:"pin"`
}

// UnpinRequest releases a pin of the session.
type UnpinRequest struct {
	CallID `msgpack:",inline"`
	Pin    PinID `msgpack:"pin"`
}
