package webhook

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Sign gives the headers with which Standard Webhooks signs a body. Its error holds nothing of the secret.
func Sign(secret, id string, at time.Time, body []byte) (http.Header, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
	if err != nil || len(key) == 0 {
		return nil, errors.New("the signing key is not whsec_ and then Base64: make one with echo whsec_$(openssl rand -base64 32)")
	}
	stamp := strconv.FormatInt(at.Unix(), 10)
	signature := base64.StdEncoding.EncodeToString(mac(key, id+"."+stamp+".", body))
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {stamp}, "Webhook-Signature": {"v1," + signature}}, nil
}
