import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.session.SessionState;

/** Runs each line of its input as HiveQL, and answers with a line of JSON: a list of rows, or the error's text. */
public class HiveShell {
  public static void main(String[] arguments) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    HiveConf settings = new HiveConf();
    SessionState.start(new SessionState(settings));
    for (Scanner lines = new Scanner(System.in, "UTF-8"); lines.hasNextLine(); ) {
      answers.println(new ObjectMapper().writeValueAsString(run(new Driver(settings), lines.nextLine())));
      answers.flush();
    }
  }

  private static Object run(Driver driver, String statement) {
    try {
      var response = driver.run(statement);
      if (response.getResponseCode() != 0) return String.valueOf(response.getErrorMessage());
      List<String> rows = new ArrayList<>();
      while (driver.getResults(rows)) {}
      return rows;
    } catch (Throwable error) {
      error.printStackTrace();
      return error.toString();
    } finally {
      driver.close();
    }
  }
}
