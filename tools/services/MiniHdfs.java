import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.PrintStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Base64;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/** Runs Hadoop's mini cluster for hdfs.py, and obeys its commands. The arguments: a directory, and how many NameNodes. */
public class MiniHdfs {
  private static MiniDFSCluster cluster;
  private static int active = 0;

  public static void main(String[] arguments) throws Exception {
    Configuration settings = new HdfsConfiguration();
    UserGroupInformation.setConfiguration(settings);
    int nameNodes = Integer.parseInt(arguments[1]);
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(settings, new File(arguments[0], "data"));
    if (nameNodes > 1) builder.nnTopology(topology(nameNodes));
    cluster = builder.storagesPerDatanode(1).build();
    if (nameNodes > 1) cluster.transitionToActive(0);
    cluster.waitActive();

    ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    listener.bind(UnixDomainSocketAddress.of(arguments[0] + "/control"));
    System.out.println("the cluster is ready");
    while (true) {
      try (SocketChannel client = listener.accept()) {
        String line = new BufferedReader(Channels.newReader(client, StandardCharsets.UTF_8)).readLine();
        Channels.newOutputStream(client).write(answer(line.split("\t", -1)));
      }
    }
  }

  private static MiniDFSNNTopology topology(int nameNodes) {
    MiniDFSNNTopology.NSConf service = new MiniDFSNNTopology.NSConf("lake");
    for (int i = 0; i < nameNodes; i++) service.addNN(new MiniDFSNNTopology.NNConf("nn" + i));
    return new MiniDFSNNTopology().addNameservice(service);
  }

  /** What the command printed, then one byte: its status. */
  private static byte[] answer(String[] words) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    PrintStream out = System.out;
    PrintStream err = System.err;
    System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
    System.setErr(System.out);
    int status = 1;
    try {
      status = obey(words[0], Arrays.copyOfRange(words, 1, words.length));
    } catch (Exception failure) {
      failure.printStackTrace();
    }
    System.setOut(out);
    System.setErr(err);
    printed.write(status);
    return printed.toByteArray();
  }

  private static Path exact(String path) {
    return new Path(null, null, path);
  }

  private static int obey(String command, String[] words) throws Exception {
    Configuration settings = new HdfsConfiguration();
    settings.setBoolean("fs.hdfs.impl.disable.cache", true);
    FileSystem.setDefaultUri(settings, "hdfs://" + cluster.getNameNode(active).getHostAndPort());
    switch (command) {
      case "fs":
        return ToolRunner.run(settings, new FsShell(), words);
      case "files": // Unlike the shell's, these three take no name for a pattern.
        for (var files = cluster.getFileSystem(active).listFiles(exact(words[0]), true); files.hasNext(); ) {
          System.out.println(files.next().getPath().toUri().getPath());
        }
        return 0;
      case "read":
        try (var in = cluster.getFileSystem(active).open(exact(words[0]))) {
          in.transferTo(System.out);
        }
        return 0;
      case "write": // For the user, at the path, the bytes in base 64.
        PrivilegedExceptionAction<FileSystem> connect = () -> FileSystem.get(settings);
        try (var client = UserGroupInformation.createRemoteUser(words[0]).doAs(connect);
            var out = client.create(exact(words[1]))) {
          out.write(Base64.getDecoder().decode(words[2]));
        }
        return 0;
      case "ports":
        for (int i = 0; i < cluster.getNumNameNodes(); i++) {
          NameNode node = cluster.getNameNode(i);
          var web = node.getHttpsAddress() == null ? node.getHttpAddress() : node.getHttpsAddress();
          System.out.println(node.getNameNodeAddress().getPort() + " " + web.getPort());
        }
        return 0;
      case "fail-over":
        cluster.transitionToStandby(active);
        active = 1 - active;
        cluster.transitionToActive(active);
        return 0;
      case "token": // For the user, into the file, in the format.
        Credentials tokens = new Credentials();
        UserGroupInformation.createProxyUser(words[0], UserGroupInformation.getLoginUser())
            .doAs((PrivilegedExceptionAction<?>) () -> FileSystem.get(settings).addDelegationTokens("hdfs", tokens));
        tokens.writeTokenStorageFile(new Path("file://" + words[1]), settings, Credentials.SerializedFormat.valueOf(words[2]));
        return 0;
      default:
        throw new IllegalArgumentException(command);
    }
  }
}
