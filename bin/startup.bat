@echo off
rem Runs the daemon in this window, until Ctrl+C. Honours JAVA_HOME and JAVA_OPTS.
setlocal
for %%I in ("%~dp0..") do set "CANAL_HOME=%%~fI"

set "CANAL_LIB=%CANAL_HOME%\lib"
if not exist "%CANAL_LIB%" set "CANAL_LIB=%CANAL_HOME%\canal-server\target\lib"
if not exist "%CANAL_LIB%" (
  echo Canal PG is not built. Run mvn -DskipTests package first. 1>&2
  exit /b 1
)

set "CANAL_JAVA=java"
if defined JAVA_HOME set "CANAL_JAVA=%JAVA_HOME%\bin\java"

"%CANAL_JAVA%" %JAVA_OPTS% "-Dcanalpg.home=%CANAL_HOME%" -cp "%CANAL_LIB%\*" io.canalpg.internal.server.cli.Main server %*
exit /b %ERRORLEVEL%
