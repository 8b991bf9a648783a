package stdlib

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var digestModule = builtin.Module{
	Throws: encodeEx,
	Funcs: []builtin.Func{
		{Usage: "sha256(text, format:)", Help: "Gives the SHA-256 digest of a text's bytes, in hex.", Run: func(c *builtin.Call) (value.Value, error) {
			return digest(c, sha256.New(), c.Arg(0))
		}},
		{Usage: "hmac_sha256(key, text, format:)", Help: "Gives the HMAC-SHA256 signature of a text's bytes, in hex.", Run: hmacSHA256},
		{Usage: "base64_encode(text, url:)", Help: "Gives the bytes of a text as Base64, or with url: 1 as Base64 for URLs.",
			Run: base64Encode, KeepsSecret: builtin.Always},
		{Usage: "base64_decode(text)", Help: "Gives the bytes that Base64 stands for.", Run: base64Decode, KeepsSecret: builtin.Always},
	},
}

func hmacSHA256(c *builtin.Call) (value.Value, error) {
	key, err := requiredText("the key", c.Arg(0))
	if err != nil {
		return value.Undef, err
	}
	if key == "" {
		return value.Undef, errors.New(`the key is empty, so anybody could sign with it: give one such as secret("SIGNING_KEY")`)
	}
	return digest(c, hmac.New(sha256.New, []byte(key)), c.Arg(1))
}

func digest(c *builtin.Call, sum hash.Hash, v value.Value) (value.Value, error) {
	text, err := requiredText("the text", v)
	if err != nil {
		return value.Undef, err
	}
	format, err := oneOf(c, "format", "hex", string(secret.Base64), string(secret.Base64URL), "binary")
	if err != nil {
		return value.Undef, err
	}
	_, _ = io.WriteString(sum, text) // a hash takes all
	switch format {
	case "", "hex":
		return value.Text(hex.EncodeToString(sum.Sum(nil))), nil
	case "binary":
		return value.Text(string(sum.Sum(nil))), nil
	}
	text, err = secret.Encoding(format).Apply(string(sum.Sum(nil)))
	return value.Text(text), err
}

func base64Encode(c *builtin.Call) (value.Value, error) {
	if _, err := requiredText("the text", c.Arg(0)); err != nil {
		return value.Undef, err
	}
	if c.Option("url").Truth() {
		return encodeArgument(c, secret.Base64URL)
	}
	return encodeArgument(c, secret.Base64)
}

// base64Decode keeps a reference, since a key that is handed out in Base64 is as secret once it is decoded.
func base64Decode(c *builtin.Call) (value.Value, error) {
	if c.Arg(0).IsSecret() {
		template, err := c.Arg(0).Template().Encoded(secret.FromBase64)
		return value.Secret(template), err
	}
	text, err := requiredText("the text", c.Arg(0))
	if err == nil {
		text, err = secret.FromBase64.Apply(text)
	}
	return value.Text(text), err
}
