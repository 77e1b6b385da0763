package hadoop

import (
	"encoding/base64"
	"io"
	"strings"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type saslState int32

const (
	saslSuccess saslState = iota
	saslNegotiate
	saslInitiate
	saslChallenge
	saslResponse
)

type saslMessage struct {
	State saslState  `pb:"2"`
	Token []byte     `pb:"3,opt"`
	Auths []saslAuth `pb:"4"`
}

type saslAuth struct {
	Method    string  `pb:"1"`
	Mechanism string  `pb:"2"`
	Protocol  *string `pb:"3"`
	ServerID  string  `pb:"4,opt"`
	Challenge []byte  `pb:"5,opt"`
}

// realm is also the server's name. It is the one that HDFS uses.
const realm = "default"

// errNoToken is for a caller that only states a name. Hadoop passes on the text of this class, and does not try again.
var errNoToken = &semantics.Exception{
	Class: semantics.AccessControl,
	Message: "dfsctl takes no name without a token. Run `dfsctl token issue USER --hadoop-conf DIR`, " +
		"and set HADOOP_CONF_DIR=DIR and HADOOP_TOKEN_FILE_LOCATION=DIR/token. The token must be for the address in the hdfs:// URL",
}

// authenticate returns the caller, to be released. It returns nil after it has refused the connection.
func (c *conn) authenticate() *gateway.Caller {
	var preamble [len(rpcMagic) + 3]byte
	if _, err := io.ReadFull(c.in, preamble[:]); err != nil || string(preamble[:len(rpcMagic)]) != rpcMagic {
		return nil
	}
	began := time.Now()
	switch version, auth := preamble[4], preamble[6]; {
	case version != rpcVersion:
		c.refuse(began, badVersion, &semantics.Exception{Class: "org.apache.hadoop.ipc.RPC$VersionMismatch", Message: "the gateway serves clients of Hadoop 2.2 and later"})
	case auth != authSASL:
		c.refuse(began, unauthorized, errNoToken)
	default:
		caller, err := c.negotiate()
		if err == nil {
			c.served(authenticateOp, began, nil)
			return caller
		}
		c.refuse(began, unauthorized, asRefusal(err))
	}
	return nil
}

// asRefusal gives a token that does not hold the class on which Hadoop stops trying.
func asRefusal(err error) error {
	if kind := wire.KindOf(err); kind == wire.Unauthenticated || kind == wire.BadSignature {
		return &semantics.Exception{Class: "org.apache.hadoop.security.token.SecretManager$InvalidToken", Message: err.Error()}
	}
	return err
}

// refuse reads on until the caller leaves, because closing with input unread could destroy the reply.
func (c *conn) refuse(began time.Time, detail errorDetail, reason error) {
	c.gateway.LogRefusal(c.RemoteAddr().String(), authenticateOp, reason)
	c.served(authenticateOp, began, reason)
	c.allow(greetingTimeout)
	if _, err := c.Write(errorReply(nil, &requestHeader{CallID: noCallID}, fatal, detail, reason)); err == nil {
		_, _ = io.CopyN(io.Discard, c.in, maxCallBytes)
	}
}

// negotiate is DIGEST-MD5, judged by the NameNode. It takes the long way to SUCCESS, which some clients need.
func (c *conn) negotiate() (*gateway.Caller, error) {
	if _, err := c.receiveSASL(saslNegotiate); err != nil {
		return nil, err
	}
	fresh, err := client.Query(c.ctx, c.gateway.Own(), wire.NewNonce, &wire.Empty{})
	if err != nil {
		return nil, err
	}
	challenge := `realm="` + realm + `",nonce="` + fresh.Nonce + `",qop="auth",charset=utf-8,algorithm=md5-sess`
	c.sendSASL(saslMessage{State: saslNegotiate, Auths: []saslAuth{
		{Method: "TOKEN", Mechanism: "DIGEST-MD5", Protocol: new(""), ServerID: realm, Challenge: []byte(challenge)},
	}})
	response, err := c.receiveSASL(saslInitiate)
	if err != nil {
		return nil, err
	}
	request, err := parseDigest(string(response), fresh.Nonce)
	if err != nil {
		return nil, err
	}
	proved, err := client.Query(c.ctx, c.gateway.Own(), wire.ProveDigest, &request)
	if err != nil {
		return nil, err
	}
	c.sendSASL(saslMessage{State: saslChallenge, Token: []byte("rspauth=" + proved.RspAuth)})
	if _, err := c.receiveSASL(saslResponse); err != nil {
		return nil, err
	}
	caller, err := c.gateway.Acquire(c.ctx, proved.Proof)
	if err == nil {
		c.sendSASL(saslMessage{State: saslSuccess})
	}
	return caller, err
}

func (c *conn) receiveSASL(want saslState) (token []byte, err error) {
	header, rest, err := readFrame(c.in, maxGreetingBytes)
	if err == io.EOF && want == saslInitiate { //nolint:errorlint // it comes bare
		return nil, errNoToken // the client found nothing on offer that it has
	} else if err != nil {
		return nil, err
	}
	var message saslMessage
	if _, err := protobuf.Cut(rest, &message); err != nil || header.CallID != saslCallID || message.State != want {
		return nil, errNoToken
	}
	return message.Token, nil
}

// sendSASL leaves it to the next read to fail.
func (c *conn) sendSASL(message saslMessage) {
	c.allow(greetingTimeout) // the NameNode may have taken long
	_, _ = c.Write(endReply(protobuf.AppendDelimited(beginReply(nil, &requestHeader{CallID: saslCallID}, replyHeader{}), &message)))
}

// parseDigest reads RFC 2831's digest-response, which must answer the challenge that had nonce.
func parseDigest(response, nonce string) (request wire.DigestRequest, err error) {
	given, ok := parseDirectives(response)
	switch {
	case !ok || given["nonce"] != nonce || given["nc"] != "00000001":
		return request, wire.Unauthenticated.Errorf("that is no answer to the DIGEST-MD5 challenge of this connection")
	case given["qop"] != "" && given["qop"] != "auth":
		return request, wire.Unauthenticated.Errorf("the gateway protects no calls, since they stay on this host; set hadoop.rpc.protection to authentication")
	}
	identifier, _ := base64.StdEncoding.DecodeString(given["username"]) // IDOf refuses what is left of a bad one
	request.Token, err = hadooptoken.IDOf(identifier)
	request.Response = given["response"]
	request.DigestMD5 = wire.DigestMD5{
		Username: given["username"], Realm: given["realm"], Nonce: nonce, CNonce: given["cnonce"], URI: given["digest-uri"], AuthzID: given["authzid"],
	}
	return request, err
}

// parseDirectives reads a list of NAME=VALUE and NAME="VALUE", in which no name may come twice.
func parseDirectives(list string) (given map[string]string, ok bool) {
	const space = " \t\r\n"
	given = map[string]string{}
	for list = strings.TrimLeft(list, ","+space); list != ""; list = strings.TrimLeft(list, ","+space) {
		name, rest, found := strings.Cut(list, "=")
		name = strings.ToLower(strings.TrimRight(name, space))
		if _, twice := given[name]; twice || !found {
			return nil, false
		}
		var value string
		if quoted, is := strings.CutPrefix(strings.TrimLeft(rest, space), `"`); !is {
			value, list, _ = strings.Cut(rest, ",")
			value = strings.Trim(value, space)
		} else if value, list, found = cutQuoted(quoted); !found {
			return nil, false
		}
		given[name] = value
	}
	return given, true
}

// cutQuoted reads up to a closing quote. A backslash takes the meaning from the byte after it.
func cutQuoted(s string) (value, rest string, found bool) {
	var b []byte
	for i := 0; i < len(s); i++ {
		if s[i] == '"' {
			return string(b), s[i+1:], true
		} else if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b = append(b, s[i])
	}
	return "", "", false
}
