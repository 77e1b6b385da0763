package token

import "dfsctl/cli/shell"

// issueS3 prints the keys as a shell's commands, for eval. Neither has a character that a shell would act on.
func (o *issueOptions) issueS3(j *shell.Job) error {
	issued, _, err := j.DFS.IssueSigningToken(j.Ctx, o.holder, o.life)
	if err != nil {
		return err
	}
	shown := describe(issued.AccessToken)
	if shown.AccessKey, shown.SecretKey = issued.ID, issued.SigningSecret; j.JSON {
		j.PrintJSON(shown)
	} else {
		j.Printf("export AWS_ACCESS_KEY_ID=%s\nexport AWS_SECRET_ACCESS_KEY=%s\n", shown.AccessKey, shown.SecretKey)
	}
	return nil
}
