package api

import "testing"

func TestADecimalKeepsEveryDigitThroughTheAPI(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		const amounts = `[1234567890123456789.01,0.1234567890123456789012345678901234567,123456789012345678901234567890,null]`
		s.do(client, `POST processes {"script": "wait", "id": "p"}`).is(201)
		s.settle()
		s.do(client, `POST processes/p/continue {"data": `+amounts+`}`).is(202)
		s.settle()
		s.do(client, "GET processes/p").is(200, `"result":`+amounts)
	})
}
