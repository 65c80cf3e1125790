package io.canalpg.internal.server.http;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.canalpg.internal.protocol.Failure;
import java.util.Map;
import java.util.TreeMap;

/** An HTTP response, before Netty's. */
record Reply(int status, String type, String body) {
    private static final ObjectMapper JSON = new ObjectMapper();

    static Reply text(int status, String text) {
        return new Reply(status, "text/plain; charset=utf-8", text + "\n");
    }

    static Reply json(int status, Object value) {
        return new Reply(status, "application/json", JSON.valueToTree(value).toString());
    }

    static Reply done(String message) {
        return json(200, Map.of("message", message));
    }

    static Reply error(int status, Failure failure) {
        return json(
                status,
                new TreeMap<>(
                        Map.of("error", failure.code().name(), "problem", failure.problem(), "hint", failure.hint())));
    }

    static Reply error(int status, Failure.Code code, String problem, String hint) {
        return error(status, new Failure(code, problem, hint));
    }
}
