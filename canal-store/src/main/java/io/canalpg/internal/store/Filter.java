package io.canalpg.internal.store;

import io.canalpg.internal.protocol.TableName;
import java.util.function.Predicate;

/**
 * What a reader wants.
 *
 * @param text says which tables, and is what gets stored
 * @param boundaries whether it gets BEGIN and END
 */
public record Filter(String text, Predicate<TableName> tables, boolean boundaries) {
    public static final Filter ALL = new Filter("", table -> true, true);
}
