/** Internal: the commands of {@code bin/canal}. */
@NullMarked
package io.canalpg.internal.server.cli;

import org.jspecify.annotations.NullMarked;
