/** Internal: the benchmark's peer. */
@NullMarked
package io.canalpg.internal.debezium;

import org.jspecify.annotations.NullMarked;
