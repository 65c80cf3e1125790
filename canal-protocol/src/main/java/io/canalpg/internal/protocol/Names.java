package io.canalpg.internal.protocol;

import java.util.regex.Pattern;

/** The names of destinations and subscribers, which also name folders and appear in logs. */
public final class Names {
    public static final String RULE =
            "a name of up to 64 ASCII letters, digits, '_', '-' and '.' that starts with neither '-' nor '.'";

    private static final Pattern LEGAL = Pattern.compile("\\w[\\w.-]{0,63}");

    private Names() {}

    public static boolean isLegal(String name) {
        return LEGAL.matcher(name).matches();
    }
}
