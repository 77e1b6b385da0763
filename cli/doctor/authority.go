package doctor

import (
	"slices"
	"time"

	"dfsctl/wire"
)

const replace = "An administrator replaces it with `dfsctl cert replace-authority`."

func checkAuthorityExpired(trust wire.Trust, now time.Time) (r result, expired bool) {
	expires := trust.Expires.Std()
	return result{"authority", stateFail, "it expired on " + expires.Format(time.DateOnly), "If this host's clock is right: " + replace}, trust.Authority != "" && now.After(expires)
}

// checkAuthority has something to say only around a replacement. By now the credentials in dir have heard what is retired.
func checkAuthority(credentials *wire.Credentials, dir string, problems []wire.Problem) (r result, notable bool) {
	trust := credentials.Trust()
	files, _ := wire.ReadPEM(dir) // they were read a moment ago
	pending := slices.IndexFunc(problems, func(p wire.Problem) bool { return p.Code == wire.CodeAuthorityPending })
	switch expires := trust.Expires.Std(); {
	case len(wire.ParseCertificates(files.Authority)) > len(credentials.Authorities()):
		return result{"authority", stateWarn, wire.AuthorityFile + " still lists a retired authority", "Ask an administrator for the current files of this folder."}, true
	case pending >= 0 && trust.Replaced == "":
		return result{"authority", stateWarn, "it is being replaced, and these credentials will then stop working", "Ask an administrator for your new credentials."}, true
	case pending >= 0:
		return result{"authority", stateWarn, "these credentials are ready. " + problems[pending].Message, problems[pending].Next}, true
	case trust.Replaced != "":
		return result{"authority", stateWarn, "these credentials have a new authority, and the active NameNode does not", "An administrator copies each node's folder to its host."}, true
	case time.Until(expires) < wire.AuthorityNotice:
		return result{"authority", stateWarn, "it expires on " + expires.Format(time.DateOnly), replace}, true
	}
	return r, false
}
