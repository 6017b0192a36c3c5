// What the bridge refuses. The plugin checks the same things first, so these calls go round it.
// Hardhat runs this file inside examples/solidity, and provides the globals.

const assert = require("node:assert/strict");

const ACL = "0x50157CFfD6bBFA2DECe204a89ec419c23ef5755D";

describe("the bridge", () => {
  let alice, bob, token, handle;
  const ask = (method, params) => network.provider.send(method, [params]);

  async function decrypt(signer, { user = signer, delegator, start = Math.floor(Date.now() / 1000) } = {}) {
    const { publicKey } = fhevm.generateKeypair();
    const { domain, types, message } = delegator
      ? fhevm.createDelegatedUserDecryptEIP712(publicKey, [token.target], delegator.address, start, 1)
      : fhevm.createEIP712(publicKey, [token.target], start, 1);
    const { EIP712Domain: _, ...signed } = types;
    const reply = await ask(`fhevm_relayer_v1_${delegator ? "delegated_" : ""}user_decrypt`, {
      handleContractPairs: [{ handle, contractAddress: token.target }],
      requestValidity: { startTimestamp: String(start), durationDays: "1" },
      contractsChainId: "31337",
      contractAddresses: [token.target],
      ...(delegator
        ? { delegatorAddress: delegator.address, delegateAddress: user.address }
        : { userAddress: user.address }),
      signature: (await signer.signTypedData(domain, signed, message)).slice(2),
      publicKey: publicKey.replace(/^0x/, ""),
      extraData: "0x00",
    });
    return BigInt(reply.payload.decrypted_values[0]);
  }

  before(async () => {
    [alice, bob] = await ethers.getSigners();
    token = await ethers.deployContract("Points", [77]);
    handle = await token.confidentialBalanceOf(alice);
  });

  it("names the missing grant or signature", async () => {
    await assert.rejects(decrypt(bob), new RegExp(`user ${bob.address} has no grant on handle ${handle}`));
    await assert.rejects(decrypt(bob, { user: alice }), /did not sign this permit/);
    await assert.rejects(decrypt(alice, { start: 1000 }), /has expired/);
    const request = { ciphertextHandles: [handle], extraData: "0x00" };
    await assert.rejects(ask("fhevm_relayer_v1_public_decrypt", request), /makePubliclyDecryptable/);
  });

  it("decrypts for a delegate only while it is one", async () => {
    const abi = [
      "function delegateForUserDecryption(address, address, uint64)",
      "function revokeDelegationForUserDecryption(address, address)",
    ];
    const acl = new ethers.Contract(ACL, abi, alice);
    await assert.rejects(decrypt(bob, { delegator: alice }), /no current delegation/);
    await acl.delegateForUserDecryption(bob, token, 2n ** 40n);
    assert.equal(await decrypt(bob, { delegator: alice }), 77n);
    await acl.revokeDelegationForUserDecryption(bob, token);
    await assert.rejects(decrypt(bob, { delegator: alice }), /no current delegation/);
  });

  it("encrypts inputs of every width, and knows no other handle", async () => {
    const input = fhevm.createEncryptedInput(token.target, alice.address);
    const { handles } = await input
      .addBool(true)
      .add8(200)
      .addAddress(bob.address)
      .add256(2n ** 255n)
      .encrypt();
    const values = [];
    for (const handle of handles) values.push(...(await ask("fhevm_getClearText", [ethers.hexlify(handle)])));
    assert.deepEqual(values.map(BigInt), [1n, 200n, BigInt(bob.address), 2n ** 255n]);
    await assert.rejects(ask("fhevm_getClearText", [`0x${"ab".repeat(30)}0500`]), /is unknown/);
  }).timeout(200_000);

  it("turns web pages away", async () => {
    const reply = await fetch(network.config.url, {
      method: "POST",
      headers: { origin: "http://localhost" },
      body: "{}",
    });
    assert.equal(reply.status, 403);
  });
});
