package doctor

import (
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
)

func TestCertificateIsJudgedByTheTimeLeft(t *testing.T) {
	now := time.Now()
	for left, want := range map[time.Duration]state{-time.Second: stateFail, 24 * time.Hour: stateWarn, 2 * wire.ExpiryNotice: stateOK} {
		if got := checkCertificate(&wire.Credentials{Expires: now.Add(left)}, now); got.State != want || (got.Next == "") != (want == stateOK) {
			t.Errorf("with %v left: %+v", left, got)
		}
	}
}

func TestSkewNamesTheNodeAndTheDirection(t *testing.T) {
	for skew, want := range map[time.Duration]string{
		-time.Second: "OK within 1.001s", time.Hour: "FAIL dn1 is 1h0m0s ahead of", -2 * time.Minute: "FAIL dn1 is 2m0s behind",
	} {
		if got := checkSkew("dn1", skew); !strings.HasPrefix(string(got.State)+" "+got.Message, want) {
			t.Errorf("with a skew of %v: %+v", skew, got)
		}
	}
}
