// Package fakehdfs serves a local folder in HDFS's protocols, as far as sync reads them, so that tests need no Java.
// test/acceptance/movein tries a real HDFS.
package fakehdfs

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	_ "github.com/colinmarc/hdfs/v2" // which registers the messages
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// Server is a NameNode, and two DataNodes that each have every file as one block.
type Server struct {
	// Address is the NameNode's.
	Address string
	Standby atomic.Bool
	// Faults has what goes wrong with the next reads of a block.
	Faults chan Fault

	root      string
	before    func(method string) (hangUp bool)
	dataPorts []int
	listeners []net.Listener
	changes   atomic.Int64
	serving   sync.WaitGroup
}

// Start serves root. If before is set, it is called for each call to the NameNode but those that renew a lease.
func Start(root string, before func(method string) (hangUp bool)) *Server {
	s := &Server{root: root, before: before, Faults: make(chan Fault, 100)}
	s.dataPorts = []int{s.listen(s.serveBlock).Port, s.listen(s.serveBlock).Port}
	s.Address = s.listen(s.serveCalls).String()
	return s
}

// Stop takes no more connections. It returns how many calls would have changed something.
func (s *Server) Stop() (changes int64) {
	for _, l := range s.listeners {
		l.Close()
	}
	s.serving.Wait()
	return s.changes.Load()
}

func (s *Server) listen(serve func(*bufio.Reader, io.Writer)) *net.TCPAddr {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	s.listeners = append(s.listeners, l)
	s.serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				serve(bufio.NewReader(conn), conn)
			}()
		}
	})
	return l.Addr().(*net.TCPAddr)
}

// serveCalls also answers those that are meant for a DataNode.
func (s *Server) serveCalls(in *bufio.Reader, out io.Writer) {
	const preamble, length = 7, 4
	_, _ = in.Discard(preamble)
	for {
		var header struct{ CallID int }
		var call struct{ MethodName string }
		var request request
		if _, _ = in.Discard(length); !receive(in, "common.RpcRequestHeaderProto", &header) {
			return
		} else if header.CallID < 0 {
			receive(in, "common.IpcConnectionContextProto", &struct{}{})
			continue
		} else if !receive(in, "common.RequestHeaderProto", &call) {
			return
		}
		name := "hdfs." + strings.ToUpper(call.MethodName[:1]) + call.MethodName[1:]
		if !receive(in, name+"RequestProto", &request) || s.before != nil && call.MethodName != "renewLease" && s.before(call.MethodName) {
			return
		}
		answer, exception := s.answer(call.MethodName, request)
		reply := append(delimited("common.RpcResponseHeaderProto", fields{"callId": header.CallID, "status": "SUCCESS"}), delimited(name+"ResponseProto", answer)...)
		if exception != "" {
			class, message, _ := strings.Cut(exception, ": ")
			reply = delimited("common.RpcResponseHeaderProto", fields{"callId": header.CallID, "status": "ERROR", "exceptionClassName": class, "errorMsg": message})
		}
		_, _ = out.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
	}
}

// fields are those of a message, as JSON has them. The library keeps its types to itself.
type fields = map[string]any

func newMessage(name string) proto.Message {
	return must(protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("hadoop." + name))).New().Interface()
}

func receive(in *bufio.Reader, name string, into any) bool {
	message := newMessage(name)
	return protodelim.UnmarshalFrom(in, message) == nil && json.Unmarshal(must(protojson.Marshal(message)), into) == nil
}

func encode(name string, content fields) []byte {
	if content == nil {
		return nil
	}
	message := newMessage(name)
	if err := protojson.Unmarshal(must(json.Marshal(content)), message); err != nil {
		panic(err)
	}
	return must(proto.Marshal(message))
}

func delimited(name string, content fields) []byte {
	return protowire.AppendBytes(nil, encode(name, content))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
